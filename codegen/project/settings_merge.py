"""Merging layers of settings, with the class that extgen generates for them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from extgen.codegen.base.diagnostics import BuildError
from extgen.options import from_dict, merge_options

if TYPE_CHECKING:
    from extgen.codegen.project.settings import Settings


def merge_layers(layers: Sequence[Mapping[str, object]]) -> "Settings":
    """The defaults, overridden by each layer in turn."""
    cls = _settings_class()
    logger = logging.getLogger("extgen")
    logger.addFilter(_nothing)  # here a conflict is what the user asked for
    try:
        return merge_options(cls(), *(from_dict(cls, layer) for layer in layers))
    finally:
        logger.removeFilter(_nothing)


def _nothing(record: logging.LogRecord) -> bool:
    return False


def _settings_class() -> type["Settings"]:
    try:
        from extgen.codegen.project.settings import Settings
    except Exception:  # missing or broken, yet needed by the build that would mend it
        return _generated_in_memory()
    return Settings


def _generated_in_memory() -> type["Settings"]:
    from extgen.codegen.parse.sources import Sources
    from extgen.codegen.render.pipeline import translate

    result = translate(
        Path(__file__).resolve().with_name("settings_stub.py"), Sources()
    )
    if result.code is None:
        raise BuildError(*result.diagnostics)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(result.code, namespace)
    return cast(type["Settings"], namespace["Settings"])
