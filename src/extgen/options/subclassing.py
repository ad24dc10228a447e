"""Collects the options that a class declares or inherits."""

from collections.abc import Iterable
from typing import Any

from extgen.introspect.annotations import signature_of
from extgen.options.declaration import Option, OptionProperty
from extgen.runtime.interface import did_you_mean


def declared_options(cls: Any) -> dict[str, Option]:
    """Every option of a class, its bases' first. Generated tables are read on first use."""
    table: dict[str, Option] | None = cls.__dict__.get("_table_")
    if table is None:
        table = {}
        for base in reversed(cls.__mro__):
            if "_options_" in vars(base):
                table.update(base._options_())
            table.update({n: each.option for n, each in hand_written(base).items()})
        for name in table:
            if not isinstance(getattr(cls, name, None), property):
                raise TypeError(
                    f"{cls.__name__}.{name} hides the option of that name; to change "
                    "its default, declare it again in a stub or with create_option"
                )
        cls._table_ = table
    return table


def hand_written(cls: type) -> dict[str, OptionProperty[Any]]:
    """The results of `create_option` in a class's own body, by attribute name."""
    return {n: each for n, each in vars(cls).items() if type(each) is OptionProperty}


def prepare_hand_written(cls: Any, root: type) -> None:
    """Check a class's `create_option` calls, and let its constructor take those options."""
    own = hand_written(cls)
    for attribute, each in own.items():
        if each.name != attribute:
            raise ValueError(
                f"{cls.__name__}.{attribute} is created with the name {each.name!r}; "
                "the two must be the same"
            )
    inherits_init = "__init__" not in vars(cls)
    if own and inherits_init and cls.__init__ is not vars(root)["__init__"]:

        def __init__(self: Any, /, *args: Any, **options: Any) -> None:
            for name in own:
                if name in options:
                    self._store_(name, options.pop(name))
            refuse_unknown_keywords(type(self), super(cls, self).__init__, options)
            super(cls, self).__init__(*args, **options)

        cls.__init__ = __init__


def refuse_unknown_keywords(cls: type, init: Any, keywords: Iterable[str]) -> None:
    """Raise, with the nearest name, where Python would refuse to call `init`."""
    for name in keywords:
        if name not in declared_options(cls):
            parameters = signature_of(init).parameters
            takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
            if not takes_any and name not in parameters:
                raise TypeError(no_such_option(cls, name))


def no_such_option(cls: type, name: object, place: str = "") -> str:
    """The message for a name that the class lacks, with the nearest that it has."""

    names = list(declared_options(cls))
    known = f"its options are {', '.join(names)}" if names else "it has no options"
    fix = did_you_mean(str(name), names, known)
    return f"{place or cls.__name__} has no option {name!r}; {fix}"
