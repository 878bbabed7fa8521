"""Estimates on a factor graph that is too wide to eliminate. Nothing here knows of networks."""
