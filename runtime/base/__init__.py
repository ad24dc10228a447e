"""Errors, shapes, dtypes, tensors and conversion. It imports no other layer."""
