"""The page in the browser. It calls the public API, and holds no matching logic."""
