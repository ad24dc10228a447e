"""The base classes of stubs. They exist for type checkers: a build never runs a stub."""

from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

if TYPE_CHECKING:
    from extgen.options.base import Options as _OptionsBase
    from extgen.runtime.support import BatchSpec
    from extgen.runtime.support import Record as _RecordBase

    _SpecBase = BatchSpec[Any]
else:

    class _Stub:
        def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
            if cls.__module__ == "extgen":
                raise TypeError(
                    f"{cls.__name__} is a base for stubs; derive from it in a "
                    "NAME_stub.py, run `extgen build` and import NAME"
                )
            module = cls.__module__.removesuffix("_stub")
            raise TypeError(
                f"{cls.__name__} is a stub; run `extgen build` and write "
                f"`from {module} import {cls.__name__}`"
            )

    _RecordBase = _OptionsBase = _Stub
    _SpecBase = object


class _SpecPlaceholder:
    """Lets an imported stub evaluate `Annotated[Masked, Masked.Spec(...)]`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...


class RecordStub(_RecordBase):
    """Derive from this in `NAME_stub.py` to get a record class in `NAME.py`.

    Class options: `name` (the name it is saved under), `batchable` (arrays may share
    leading dimensions), `by_key` (it is a mapping of its fields), `deep_freeze` (arrays
    are copied and made read-only) and `kw_only` (its fields are passed by keyword).
    """

    __module__ = "extgen"

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        batchable: bool = False,
        by_key: bool = False,
        deep_freeze: bool = False,
        kw_only: bool = False,
    ) -> None:
        super().__init_subclass__()
        cls.Spec = _SpecPlaceholder

    if TYPE_CHECKING:
        # Loose on purpose: the generated class has the exact signatures, and a stub
        # that is not batchable may give the batch members a meaning of its own.
        Spec: ClassVar[Any]
        batch_shape: Any
        to: Any

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
        def __getitem__(self, *args: Any, **kwargs: Any) -> Self | Any: ...
        def __iter__(self) -> Any: ...
        def __len__(self) -> int: ...


class SpecStub(_SpecBase):
    """An optional base for a stub's `class Spec`, for the sake of type checkers.

    With it they accept the fields and the constructor that the build will add.
    """

    __module__ = "extgen"

    if TYPE_CHECKING:

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...


class OptionsStub(_OptionsBase):
    """Derive from this in `NAME_stub.py` to get an options class in `NAME.py`."""

    __module__ = "extgen"

    if TYPE_CHECKING:

        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
