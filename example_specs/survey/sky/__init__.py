"""Two stubs whose records refer to each other."""
