"""Influence diagrams, and their best policies."""
