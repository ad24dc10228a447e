"""Instances of the original classes: real ones where a few calls give them, else made."""

import collections.abc as abc
import enum
import importlib
import inspect
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from extgen.codegen.stubgen.live_annotations import (
    alternatives,
    is_jaxtyping,
    is_typed_tensor,
    tensor_class,
)
from migrations.discovery import field_types, is_record_class

Recipes = Iterator[Callable[[], Any]]


def real_instances(package: str) -> dict[type, Any]:
    """One of each class that the package's own functions return, by its class."""
    found: dict[type, Any] = {}
    recipes = _RECIPES.get(package, lambda _: iter(()))
    for recipe in recipes(importlib.import_module(package)):
        with suppress(Exception):  # it wants other arguments, or a download
            for each in records_in(recipe()):
                found.setdefault(type(each), each)
    return found


def records_in(value: Any) -> Iterator[Any]:
    """Each instance of a record class in the value, from the outside in."""
    if is_record_class(type(value)):
        yield value
        value = [getattr(value, name) for name in field_types(type(value))]
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_in(item)


def _traced(function: Callable[[Any], Any]) -> Any:
    """What it returns for a key, with zeros for values, so that nothing is compiled."""
    shapes = jax.eval_shape(function, jax.random.PRNGKey(0))
    return jax.tree.map(lambda s: jax.device_put(np.zeros(s.shape, s.dtype)), shapes)


def _gymnax(gymnax: Any) -> Recipes:
    def run(name: str) -> Any:
        env, params = gymnax.make(name)
        return params, _traced(lambda key: env.reset(key, params))

    # The others download their data.
    yield from (partial(run, n) for n in gymnax.registered_envs if "MNIST" not in n)


def _jumanji(jumanji: Any) -> Recipes:
    names = {n.partition("-")[0]: n for n in sorted(jumanji.registered_environments())}
    for family, name in names.items():
        if family != "Sokoban":  # which downloads its levels
            yield partial(lambda name: _traced(jumanji.make(name).reset), name)


def _optax(optax: Any) -> Recipes:
    def run(make: Any) -> Any:
        parameters = inspect.signature(make).parameters.values()
        numbers = [0.5 for each in parameters if each.default is each.empty]
        return make(*numbers).init({"b": jnp.zeros(2), "w": jnp.ones((2, 2))})

    for module in (optax, optax.contrib):
        for make in filter(inspect.isfunction, vars(module).values()):
            if "GradientTransformation" in str(make.__annotations__.get("return")):
                yield partial(run, make)


def _blackjax(blackjax: Any) -> Recipes:
    def run(make: Any, *settings: Any) -> Any:
        algorithm = make(lambda x: -jnp.sum(x["w"] ** 2), *settings)
        state = algorithm.init({"w": jnp.ones(2)})
        return state, _traced(lambda key: algorithm.step(key, state))

    yield partial(run, blackjax.hmc, 0.1, jnp.ones(2), 2)
    yield partial(run, blackjax.nuts, 0.1, jnp.ones(2))
    yield partial(run, blackjax.mala, 0.1)
    yield partial(run, blackjax.barker, 0.1)


def _flax(flax: Any) -> Recipes:
    state = importlib.import_module("flax.training.train_state").TrainState
    adam = importlib.import_module("optax").adam(0.1)
    yield lambda: state.create(apply_fn=jnp.dot, params={"w": jnp.ones(2)}, tx=adam)
    yield lambda: flax.linen.Partitioned(jnp.ones(2), ("data",))


def _transformers(transformers: Any) -> Recipes:
    def run(family: str, head: str, labels: Any) -> Any:
        torch = importlib.import_module("torch")
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=8,
            hidden_size=8,
            num_hidden_layers=2,
            num_attention_heads=2,
            pad_token_id=0,
        )
        model = getattr(transformers, f"AutoModel{head}").from_config(config)
        inputs = {"input_ids": torch.ones((1, 3), dtype=torch.long)}
        if family == "bart":
            inputs["decoder_input_ids"] = inputs["input_ids"]
        if labels:
            inputs["labels"] = torch.tensor(labels)
        return model(**inputs, output_hidden_states=True)

    for family in ("bert", "gpt2", "llama", "bart"):
        yield partial(run, family, "", None)
        yield partial(run, family, "ForCausalLM", [[1, 1, 1]])
        yield partial(run, family, "ForMaskedLM", [[1, 1, 1]])
        yield partial(run, family, "ForTokenClassification", [[1, 1, 1]])
        yield partial(run, family, "ForSequenceClassification", [1])
        yield partial(run, family, "ForQuestionAnswering", None)


_RECIPES = {
    "blackjax": _blackjax,
    "flax": _flax,
    "gymnax": _gymnax,
    "jumanji": _jumanji,
    "optax": _optax,
    "transformers": _transformers,
}


def made_instance(cls: type) -> Any:
    """An instance from the class's own constructor, with a value for each annotation."""
    return cls(**{name: _made(each) for name, each in field_types(cls).items()})


def _made(annotation: Any) -> Any:
    member = alternatives(annotation)[0]
    kind, arguments = typing.get_origin(member) or member, typing.get_args(member)
    if is_jaxtyping(kind):
        raise TypeError("its shapes have to agree")
    if is_typed_tensor(kind):
        return kind([1, 0])
    if tensor := tensor_class(kind):
        module = importlib.import_module(tensor[0])
        return getattr(module, "numpy", module).ones(2)
    if kind is np.ndarray:
        dtype = typing.get_args(arguments[1]) if arguments else ()
        return np.ones(2, dtype[0] if dtype and isinstance(dtype[0], type) else None)
    if kind in (bool, int, float, str, bytes):
        return kind(1)
    if is_record_class(kind):
        return made_instance(kind)
    if kind in (tuple, list, abc.Sequence) and arguments:
        items = [_made(each) for each in arguments if each is not ...]
        items *= 2 if len(items) == 1 and kind is not tuple else 1
        return items if kind is list else tuple(items)
    if kind in (dict, abc.Mapping) and arguments:
        return {
            "key" if arguments[0] is Any else _made(arguments[0]): _made(arguments[1])
        }
    if kind is typing.Literal:
        return arguments[0]
    if isinstance(kind, enum.EnumType):
        return next(iter(kind))
    return abs if kind is abc.Callable else 0.5
