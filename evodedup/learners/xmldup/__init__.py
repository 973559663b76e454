"""XMLDup, a Bayesian network for nested records."""
