"""Which files are stubs, and which module each one generates."""

from pathlib import Path

STUB_ENDINGS = ("_stub.py", "_stub.pyi")


def is_stub_path(path: Path) -> bool:
    """Whether the file's name is `NAME_stub.py` or `NAME_stub.pyi`."""
    return path.name.endswith(STUB_ENDINGS) and path.name not in STUB_ENDINGS


def output_path(stub: Path) -> Path:
    """The module that a stub generates."""
    return stub.with_name(stub.stem.removesuffix("_stub") + ".py")
