"""Why a classifier answers as it does: for one row, and over all."""
