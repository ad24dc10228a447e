"""Mutable, type-checked settings. A top layer."""
