"""The models of a comparison: found by name, fitted, and described."""
