"""Saved files and specs; see docs/file-format.md. It may import `batch` and below."""
