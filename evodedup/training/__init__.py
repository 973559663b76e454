"""The one way from records, with labels or without, to a model."""
