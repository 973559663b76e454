"""Learning from a few answers: what they say about all the pairs, and keeping that in a formula."""
