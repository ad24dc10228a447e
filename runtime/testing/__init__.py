"""Helpers for users' tests. It may import `plain` and below, and pytest and Hypothesis on demand."""
