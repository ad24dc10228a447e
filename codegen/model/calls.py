"""Calls of the runtime, which the renderer spells and the build can make for itself."""

import ast
import builtins
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

import extgen
from extgen.codegen.model.symbols import SUPPORT, Expression, Symbol
from extgen.runtime import support
from extgen.runtime.tree.nodes import Node


@dataclass(frozen=True)
class ClassArgument:
    """A user's class, which is passed as a function if it is defined too late."""

    cls: Symbol
    may_be_alias: bool = False
    """An alias can be called, so it is always passed as a function."""


@dataclass(frozen=True)
class Thunk:
    """The user's own expression, passed as a function."""

    code: Expression


@dataclass(frozen=True)
class Call:
    function: Symbol
    arguments: tuple["Argument", ...] = ()
    keywords: tuple[tuple[str, "Argument"], ...] = ()


Argument: TypeAlias = Call | ClassArgument | Thunk | Symbol | str
"""A `str` is the source of a literal."""


def evaluate(argument: Argument) -> Any:
    """The value, with a stand-in for all that is the user's, which no literal fits."""
    match argument:
        case Call(function, arguments, keywords):
            home = support if function.module == SUPPORT.module else extgen
            by_name = {name: evaluate(each) for name, each in keywords}
            return getattr(home, function.name)(*map(evaluate, arguments), **by_name)
        case ClassArgument(cls):
            return type(cls.name, (Node,), {})
        case Thunk():
            return None
        case Symbol("builtins", name):
            return getattr(builtins, name, None)
        case Symbol("numpy" | "ml_dtypes", name):
            return vars(np).get(name, np.number)
        case Symbol(_, name):
            return type("Member", (), {"__repr__": lambda _: name})()
    return ast.literal_eval(argument)
