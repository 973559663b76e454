"""Running a model again on data that has changed: lasting cluster ids, and scoring only what is new."""
