"""Containers, structures, static values and specs. It may import `base` and `introspect`."""
