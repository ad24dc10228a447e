"""The one matcher of the names in stored data to a class's fields as they are now."""

from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any

from extgen.runtime.base.names import as_identifier
from extgen.runtime.base.suggestions import did_you_mean


def current_names(stored: Iterable[str], fields: Mapping[str, Any]) -> dict[str, str]:
    """For each field that was stored, perhaps before a rename, its stored name."""
    unused = {as_identifier(name): name for name in stored}
    found = {name: unused.pop(name) for name in fields if name in unused}
    for name, kind in fields.items() if unused else ():
        for old in map(as_identifier, kind.old_names if kind else ()):
            if name not in found and old in unused:
                found[name] = unused.pop(old)
    return found


def matched_names(
    stored: Collection[str],
    cls: Any,
    path: str,
    optional: Container[str],
    *,
    extra: str | None = "declare it again, or mark its successor Renamed({name!r})",
    missing: str = 'give it a default, or mark it Renamed("old")',
    transient: str = "give it a default",
    error: type[Exception] = ValueError,
) -> dict[str, str]:
    """As `current_names` for a record class or a named tuple, refusing what is left.

    The texts are fixes. `extra` may use `name` and `nearest`; None drops such names.
    """
    is_tuple = issubclass(cls, tuple)
    fields = dict.fromkeys(cls._fields) if is_tuple else cls._schema_.fields
    found, place = current_names(stored, fields), f"{path}: " * (path != cls.__name__)
    if extra is not None and len(found) < len(stored):
        name = next(name for name in stored if name not in found.values())
        if current_names([name], fields):
            raise error(f"{path}: {name!r} comes under two names; keep one")
        nearest = did_you_mean(name, fields, f"its fields are {', '.join(fields)}")
        fix = extra.format(name=name, nearest=nearest)
        raise error(f"{place}{cls.__name__} has no field {name!r}; {fix}")
    for name, kind in fields.items() if len(found) < len(fields) else ():
        if name not in found and name not in optional:
            is_transient = kind and kind.is_transient
            sort, fix = ("Transient ", transient) if is_transient else ("", missing)
            raise error(
                f"{path}: there is no value for the {sort}field {name!r}; {fix}"
            )
    return found
