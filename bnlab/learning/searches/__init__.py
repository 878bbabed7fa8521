"""Structure searches. To add one, register a function of a `SearchProblem` in a new file here."""
