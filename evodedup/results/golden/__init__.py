"""Golden records: one merged record for each cluster."""
