"""Flattens, compares and maps over trees. It may import `convert` and below."""
