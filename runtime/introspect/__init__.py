"""Decorators, and questions about live code. It may import `base`."""
