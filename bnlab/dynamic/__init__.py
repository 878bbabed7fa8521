"""Networks through time."""
