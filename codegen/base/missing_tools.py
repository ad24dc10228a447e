"""The packages that only a build needs, which an install may have left out."""

from importlib.util import find_spec

BUILD_TOOLS = ("black", "jinja2", "libcst", "pathspec", "watchfiles")


def missing_tool_message(error: BaseException) -> str | None:
    """What to install, if the error comes from the lack of one of them."""
    if not isinstance(error, ModuleNotFoundError) or error.name not in BUILD_TOOLS:
        return None
    missing = " ".join(name for name in BUILD_TOOLS if find_spec(name) is None)
    return (
        f"this needs {error.name}, which is not installed; run `pip install {missing}`"
    )
