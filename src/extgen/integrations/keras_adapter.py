"""Records as the inputs and outputs of Keras layers, and in the models that it saves."""

import warnings
from typing import Any

import keras

from extgen.convert.anonymous import AnonymousRecord
from extgen.integrations import keras_patches, optree_adapter  # noqa: F401
from extgen.integrations.layouts import Layout
from extgen.integrations.static_json import from_json, saved_name, to_json
from extgen.integrations.unless_field import UnlessField
from extgen.runtime.interface import has_schema

# Keras hands a layer's inputs to its backend's own transforms.
ALSO_ENABLE = {keras.backend.backend()} & {"jax", "torch"}


def register(cls: Any, layout: Layout) -> None:
    """Make the class a node of `keras.tree`, unless it is one, and let Keras save it.

    A record class gets both methods, unless it has its own use for either name.
    """
    optree_adapter.register(cls, layout, namespace="keras")
    if cls is AnonymousRecord:
        for name, method in _METHODS.items():
            setattr(cls, name, UnlessField(name, method))
    elif not has_schema(cls):
        return
    elif not any(hasattr(cls, name) for name in _METHODS):
        for name, method in _METHODS.items():
            setattr(cls, name, method)
    elif getattr(cls, "get_config", None) is not _get_config:
        return
    name = saved_name(cls).removeprefix("extgen:")
    keras.saving.register_keras_serializable("extgen", name)(cls)


def _get_config(record: Any) -> dict[str, Any]:
    leaves, static = record.flatten()
    owner = type(record).__name__
    if any(type(leaf) is list and leaf and type(leaf[0]) is str for leaf in leaves):
        # Those name the layers that a functional model starts or ends with.
        warnings.warn(
            f"load_model cannot rebuild a functional model whose inputs or outputs are a "
            f"{owner}; to read this file, make the model again and call load_weights",
            stacklevel=2,
        )
    return {"static": to_json(static, owner), "leaves": leaves}


def _from_config(cls: Any, config: dict[str, Any]) -> Any:
    leaves = keras.saving.deserialize_keras_object(config["leaves"])
    shapes_as_tuples = [tuple(each) if type(each) is list else each for each in leaves]
    return cls.unflatten(from_json(config["static"]), shapes_as_tuples)


_METHODS = {"get_config": _get_config, "from_config": classmethod(_from_config)}
