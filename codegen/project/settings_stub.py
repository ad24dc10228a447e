"""extgen's own settings: the `[tool.extgen]` table of `pyproject.toml`."""

from typing import Literal

from extgen import OptionsStub


class Settings(OptionsStub):
    """How the stubs of one project are built."""

    paths: tuple[str, ...] = (".",)
    """The folders and stubs that `extgen build` takes when it is given none."""

    exclude: tuple[str, ...] = ()
    """What to pass over, as `.gitignore` patterns."""

    frameworks: tuple[Literal["jax", "torch", "keras", "optree"], ...] = ()
    """What generated modules enable when they are imported."""

    line_length: int = 88
    """The width that generated modules are formatted to."""
