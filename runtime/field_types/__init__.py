"""The run-time side of each kind of field: it converts, checks and explains."""
