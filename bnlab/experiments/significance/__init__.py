"""Intervals and tests: how far chance can move a score."""
