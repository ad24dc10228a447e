"""Moves leaves between frameworks and buffers. It may import `records` and below."""
