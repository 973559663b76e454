"""Work on whole arrays: hashing, sorting, and spreading batches over the cores."""
