"""The formula language: immutable trees over evidence, and all that is done with them."""
