"""Moves leaves between frameworks and buffers."""
