"""Records whose arrays share leading dimensions. It may import `convert` and below."""
