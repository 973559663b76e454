"""Active labelling: asking about the pairs whose answers teach most."""
