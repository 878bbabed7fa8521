"""A classifier as one SELECT."""
