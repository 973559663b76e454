"""The formula language: immutable trees over evidence, with their parser, printers, evaluator and simplifier."""
