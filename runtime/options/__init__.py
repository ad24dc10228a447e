"""Mutable, type-checked settings. Every generated module loads this, so it stays light."""

from extgen.runtime.options.base import Option, Options

__all__ = ["Option", "Options"]
