"""Running a model again on data that has changed, with cluster ids that last."""
