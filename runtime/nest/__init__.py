"""Flattens, compares and maps over trees. It may import `records` and below."""
