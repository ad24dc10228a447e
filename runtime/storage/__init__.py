"""Saves values as safetensors files and loads them again; see docs/file-format.md."""

from extgen.runtime.storage.loading import load, loads
from extgen.runtime.storage.saving import dumps, save

__all__ = ["dumps", "load", "loads", "save"]
