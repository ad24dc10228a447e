"""A method that a framework needs on `AnonymousRecord`, whose fields have any names."""

from typing import Any


class UnlessField:
    """The method, except on a record that has a field of its name."""

    def __init__(self, name: str, method: Any) -> None:
        self._name, self._method = name, method

    def __get__(self, record: Any, cls: type | None = None) -> Any:
        if record is not None and self._name in record._fields_:
            return record._fields_[self._name]
        return self._method.__get__(record, cls)
