"""Running a model again on data that has changed, while keeping cluster ids stable."""
