"""Methods of inference. To add one, subclass `Inference` in a new file here, and register it."""
