"""Renders templates, under two rules that let them read like their output.

- A builtin, and the names in `_SPELLINGS` such as `Any` and `_rt`, are written plainly.
  Each is imported on use, and spelled otherwise where the user has taken its name.
- A placeholder alone on its line stands for whole lines: one for each item of a list,
  and none for an empty value.
"""

import builtins
import functools
import keyword
import re
from collections.abc import Iterable

import jinja2
from jinja2.ext import Extension

from extgen.codegen.render.layout import verbatim
from extgen.codegen.render.naming import Speller

LEVEL = "\0"
"""One level of indentation, until it is known how the user's class writes that."""
_SPELLINGS = {
    "Any": 'speller("typing.Any")',
    "Self": 'speller("typing.Self")',
    "TYPE_CHECKING": 'speller("typing.TYPE_CHECKING")',
    "overload": 'speller("typing.overload")',
    "Iterable": 'speller("collections.abc.Iterable")',
    "_rt": "speller.rt",
    "_new": 'speller.support("_new")',
    **{
        name: f'speller("{name}")'
        for name in dir(builtins)
        if not name.startswith("_") and not keyword.iskeyword(name)
    },
}
_TAG_OR_NAME = re.compile(r"\{[{%#].*?[}%#]\}|#.*|(?<![\w.])\w+")
_INDENTS = re.compile(r"^ +", re.MULTILINE)
_LONE_PLACEHOLDER = re.compile(r"^(\0*)\{\{ ([\w.]+) \}\}\n", re.MULTILINE)


class _Rules(Extension):
    def preprocess(
        self, source: str, name: str | None, filename: str | None = None
    ) -> str:
        def spelled(match: re.Match[str]) -> str:
            spelling = _SPELLINGS.get(match[0])
            return f"{{{{ {spelling} }}}}" if spelling else match[0]

        source = _INDENTS.sub(lambda spaces: LEVEL * (len(spaces[0]) // 4), source)
        # The empty comment takes the line's end with it, and keeps the line numbers.
        source = _LONE_PLACEHOLDER.sub(r'{{ \2 | lines("\1") }}{##}\n', source)
        return _TAG_OR_NAME.sub(spelled, source)


class _Lines(str):
    """What stands for a placeholder that is alone on its line."""


def _lines(value: str | Iterable[str], indent: str) -> str:
    # Only an item's first line moves: the others may be inside a string.
    items = [value] if isinstance(value, str) else value
    return _Lines("".join(f"{indent}{verbatim(each)}\n" for each in items if each))


def _placed(value: object) -> str:
    """Only the user's text has line ends inside a placeholder."""
    return value if isinstance(value, _Lines) else verbatim(str(value))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("extgen.templates", ""),
        extensions=[_Rules],
        undefined=jinja2.StrictUndefined,
        finalize=_placed,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["lines"] = _lines
    return environment


def render_template(
    name: str, indents: tuple[str, str], speller: Speller, **views: object
) -> str:
    """The code that a template lays out. `indents` are those of its first two levels."""
    first, second = indents
    text = _environment().get_template(name).render(speller=speller, **views)
    return re.sub(
        f"{LEVEL}({LEVEL}({LEVEL}*))?",
        lambda levels: second + first * len(levels[2]) if levels[1] else first,
        text,
    )
