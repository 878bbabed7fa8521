"""Which rows each model is trained and tested on."""
