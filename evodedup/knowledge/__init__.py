"""What evodedup knows before it sees any data: the meanings of columns, and the kinds of entity."""
