"""Ways to fit parameters beyond one pass of counting, which the classifiers share."""
