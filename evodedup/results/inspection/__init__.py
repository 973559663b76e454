"""Looking through the clusters of a run, and correcting them."""
