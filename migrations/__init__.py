"""Runs `extgen stub` on the record classes of installed packages: `make migrations`."""
