"""Finding groups of rows with a hidden node."""
