"""Flattens, rebuilds, compares and maps over nested containers and records."""
