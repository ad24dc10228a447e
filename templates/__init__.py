"""Jinja templates, one per generated concern. Private."""
