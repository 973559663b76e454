"""Which columns the sources hold, and which of them are compared with each other."""
