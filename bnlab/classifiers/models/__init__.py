"""The classifiers. To add one, subclass `GraphClassifier` in a new file here, and register it."""
