"""Estimating the distributions of a given graph: by counting, by EM, and from more rows."""
