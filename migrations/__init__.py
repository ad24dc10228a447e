"""Converts other people's packages in place, and compares: `make migrations`."""
