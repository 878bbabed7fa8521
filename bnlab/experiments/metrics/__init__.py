"""Measures of a set of predictions."""
