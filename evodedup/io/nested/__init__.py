"""XML, JSON and the list and struct columns of tables."""
