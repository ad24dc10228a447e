"""Records whose arrays share leading dimensions."""
