"""Follows a diagnostic's fix as a user would, then builds and uses the result.

Code that a fix spells out is put into the stub from the fix's own text. For advice in
words, `BY_HAND` has the edit. A case to which neither applies fails.
"""

import ast
import importlib
import itertools
import re
import sys

import extgen
from extgen.codegen.base.stub_paths import output_path
from extgen.options import Options

F = "NDArray[np.float32]"
ANCHOR = f"anchor: Annotated[{F}, Shape()]"
TREE = r"Annotated\[Any, Dynamic\]"
LINE, CLASS = r" *§.*\n", r"§class.*\n(  .*\n)*"
WORD, CALL, REST = r"§\w+", r"§[\w.]+(\(.*?\))?", "§.*"
LAST_MARKER = r"§.*(?=\]$)"

# Words of a fix: each way to follow them, as a pattern in the stub and its replacement.
BY_HAND = {
    "from extgen itself": [(r"extgen\.options import", "extgen import")],
    "write a type": [(REST, "int")],
    "the types that it may hold": [(WORD, "int | str")],
    "a Python scalar type": [(REST, "float")],
    "derive it from RecordStub": [
        ("class C:", "class C(RecordStub):"),
        (r"\(Record\)", "(RecordStub)"),
    ],
    "give it to extgen.register_composite": [
        (
            r"class C: \.\.\.",
            r"\g<0>\nextgen.register_composite(C, flatten=lambda c: ((), None), "
            "unflatten=lambda static, leaves: C(), name='test.C')",
        )
    ],
    "give it the base Generic[T]": [
        (r"P\(RecordStub(?=\):\n  p)", r"\g<0>, Generic[T]")
    ],
    " alone": [(r"§(\w+)\[\w+\]", r"\1")],
    "write it as G[T]": [(r"§G\[.*?\]", "G[int]")],
    "and list that": [("§int", "T")],
    "give each parameter its own variable": [("§T", "U")],
    "use extgen.ArrayT for an array": [
        (r"(?s)\[T\]\):\n  x: Annotated\[T,", "[ArrayT]):\n  x: Annotated[ArrayT,")
    ],
    "give the variable a bound": [(r'TypeVar\("T"', r"\g<0>, bound=np.ndarray")],
    "use a TypeVar": [(r"ParamSpec\(", "TypeVar(")],
    "remove `contravariant=True`": [(", contravariant=True", "")],
    "write Any for `T`": [(r"§G\[T\]", "G[Any]")],
    "extend a protocol": [
        (r"(?s)(class R.*)§Protocol", r"class K(Protocol): ...\n\1K")
    ],
    "declare the field `key: int`": [(r"(?<=§K\):\n  ).*", "key: int")],
    "move one declaration into R": [(r"(?s)p: int = 2(.*)\.\.\.", r"...\1p: int = 2")],
    "remove the Shape": [(r"Annotated\[(\w+), §.*", r"\1")],
    "either way, add a field": [
        (r"§x: (\w+)", ANCHOR + r"\n  x: Annotated[\1, Dynamic]")
    ],
    "alone in a Shape": [(r'§(.*)"n([+*]\w)"', r'\1"n\2", "n", "m"')],
    "or give the dimension another name": [
        (r"§n: .*", "n: int"),
        (r"(?s)§n(.*)", r"count\1"),
    ],
    "or declare `n: int`": [("§", "n: int\n  ")],
    "write None, or use a record": [
        ('"n\\+1"', "None"),
        (r"\(OptionsStub\)", "(RecordStub)"),
    ],
    "name the smaller size": [
        (REST, 'Shape("m")]\n  y: Annotated[np.ndarray, Shape("m+1")]')
    ],
    "write a tuple, such as tuple[str, ...]": [(r"NDArray\[§.*", "tuple[str, ...]")],
    "for the array or the record inside": [
        (r"Annotated\[tuple.*", f'tuple[Annotated[{F}, Shape("n")], ...]')
    ],
    "the NumPy dtype or the Spec(...) itself": [
        (r"(?<=float32\], )" + LAST_MARKER, "Shape(3)"),
        (r"(?:(?<=Tensor, )|(?<=Array, ))" + LAST_MARKER, "np.float32, Shape(3)"),
        (r"(?<=\[P, )" + LAST_MARKER, "P.Spec(1)"),
        (r"int, §\*S", f"{F}, Shape(3)"),
    ],
    "write None for any size": [("-1", "None")],
    "write a literal": [(r"len\('a'\)", "1")],
    "keep one": [
        (r"(, [\w.]+(?:\(\w*\))?), §[\w.]+(\(.*?\))?", r"\1"),
        ("__name__ = §.*", "..."),
        (r" \*b'", "'"),
    ],
    "keep one of the two": [
        (r"Annotated\[A, (§Static|Dynamic)\]", "A"),
        (r"§np.float32, ", ""),
        (r"Annotated\[(.*None), §.*", r"\1"),
    ],
    "make them agree": [(CALL, "np.float32")],
    "or remove it": [(r"Annotated\[(\w+), §.*", r"\1")],
    "move it onto the item's type": [
        (r"Annotated\[tuple\[(.*), \.\.\.\], (.*)\]", r"tuple[Annotated[\1, \2], ...]")
    ],
    "`batchable=True`": [(r"P\(RecordStub\):", "P(RecordStub, batchable=True):")],
    "give its value a name": [
        (r"(?s)(class R.*)§\[i for i in \(\)\]", r"N = sum([i for i in ()])\n\1N")
    ],
    "remove `Static`": [(r"Annotated\[(.*), §Static\]", r"\1")],
    "move it to the outermost": [
        (r"tuple\[Annotated\[int, (.*)\]\]", r"Annotated[tuple[int], \1]")
    ],
    "use ints, text": [(LAST_MARKER, "1, 'a', b'b', True, None")],
    "use scalars, enums": [(r"§.*(?=, int\]$)", "tuple[int, np.dtype]")],
    "define one without the others": [(r"(A = .*\n)B = §.*\n", r"B = int\n\1")],
    "give one for each of its type variables": [(REST, "A")],
    "define it once": [(r"if np:\n  (.*)\nelse:\n  (.*)", r"\2")],
    "move a part of it into a record": [
        (r"§(tuple\[){33}(.*?)\]{33}$", r"\2\nclass S(RecordStub):\n  y: tuple[R]"),
        ("§A40", "A5\nclass S(RecordStub):\n  y: tuple[R, R]"),
    ],
    "name what it stands for directly": [("x: A70", "x: int")],
    "write its whole value in one place": [
        (r"D\.append.*|D\[0\].*|def grow.*\n.*\n.*|C\.N = 3", "")
    ],
    "give each meaning a name of its own": [
        (r"\n(class )?([EN])\b(.*\n)\Z", r"\n\1Other\3")
    ],
    "or make it a ClassVar": [(r"§(\w+): int", r"\1: ClassVar[int] = 1")],
    "remove or rename one": [(LINE, ""), (WORD, "other")],
    "move it up": [(r"(  a: .*\n)(  §.*\n)", r"\2\1"), (REST, r"\g<0> = 1")],
    "give the class `kw_only=True`": [(r"RecordStub\)", "RecordStub, kw_only=True)")],
    "`x: T = ...` for a field": [("§x", "x: int")],
    "`x: ClassVar[T] = ...`": [("§x(?= = 1)", "x: ClassVar[int]")],
    "declare it directly in the class": [
        (r"(if np|try: ...\n  except OSError):\n +", "")
    ],
    "change the default": [("§'a'", "1"), (r"§\[1\.5\]", "[1]")],
    "add `| None` to the annotation": [("int = ", "int | None = ")],
    "use a constant for both": [(r"(?s)(class R.*= )1(.*)§\w+", r"K = 1\n\1K\2K")],
    "compute it in `__init__`": [
        (r" = §(\w+).*", r" = 0\n  def __init__(self):\n    self.b = 2")
    ],
    "compute it in a property": [
        (r"b: int = §a", "@property\n  def b(self): return self.a")
    ],
    "write the value itself": [(REST, "1")],
    "If not, add it": [("RED = 1", "RED = 1\n  RDE = 2")],
    "remove that name from Renamed": [(r"Annotated\[int, Renamed.*", "int")],
    "declare them as a record": [(r"\(OptionsStub\)", "(RecordStub)")],
    "narrow its type": [(REST, "int")],
    "or add a new field": [(r"x: §(.*)", r"y: \1 | None = None")],
    "rename the field": [(WORD, "other")],
    "declare one sample's": [(r"§x: (.*)", r'x: Annotated[\1, Shape("d")]')],
    "remove the `...`": [(r"Shape\(\.\.\.\)", "Shape()")],
    "add a field that fixes the batch shape": [("§(?!x: Box)", ANCHOR + "\n  ")],
    "give them one rank": [(r"Shape\(\)", "Shape(3)")],
    "or use a field for each": [(r" \| ", "\n  y: ")],
    "group them in nested records or a Mapping": [
        (r"(  x\d+: int\n)+", "  x: Mapping[int, int]\n")
    ],
    "give it one, or write `| None = None`": [
        (REST, r"\g<0> = 1"),
        (REST, r"\g<0> | None = None"),
    ],
    "define it above R": [
        (r"(?s)(class R.*\n)N = 1\n", r"N = 1\n\1"),
        (r"(?s)(class R.*\n)def f.*", r"def f(): return 1\n\1"),
    ],
    "add `| None` and default to None": [(r" = .*§.*", " | None = None")],
    "remove `= ...`": [(" = §.*", ""), (REST, "1")],
    "give the field a default of its own": [(REST, r"\g<0> = 1")],
    "name it `__validate__`": [
        (r"def (validate|__post_init__)\(self\).*", "def __validate__(self): ...")
    ],
    "write an `__init__`": [(r"__post_init__", "__init__")],
    "rename it": [(r"(§def |§class |class B.*\n  (?:def )?)\w+", r"\1other")],
    "rename one of them": [(r"§def \w+", "def other")],
    "remove it: the build": [(REST, "...")],
    "return self.replace(x=...)": [(REST, "return self.replace(x=1)")],
    "use functools.cached_property": [
        (
            r"def \w+\(\w+\):\n.*§.*\n\Z",
            "@functools.cached_property\n  def y(me): return 1\n",
        )
    ],
    "write `class Spec:`": [(r"\(§int\)", "")],
    "declare it in R": [(r"class Spec:\n +", "")],
    "= ...`, in `__init__`": [(REST, "self.x = 1")],
    "correct the import": [
        ("from .gone import P", "from extgen import RecordStub as P"),
        (
            r"(?s)from \. import gone(.*)gone\.Id",
            r"import enum\nE = enum.Enum('E', 'A')\1E",
        ),
    ],
    "write one of the two itself": [(WORD, "True")],
    'such as "rl.Transition"': [("§'.*'", '"rl.Transition"')],
    "give each its own `name=`": [(r"(§.*)'n'", r"\1'm'")],
    "remove the option": [(r", §\w+=\w+", "")],
    "extend one, and hold the other": [
        (r", §(\w+)\):\s+\.\.\.", r"):\n  held: \1 | None = None")
    ],
    "derive M from RecordStub": [
        (r"(?s)class M:(.*)RecordStub, ", r"class M(RecordStub):\1")
    ],
    "make `y` a ClassVar": [("y: int", "y: ClassVar[int]")],
    "list this base last": [("§M, P", "P, M")],
    "remove the earlier": [(r"\w+, §", "")],
    "hold the value in a field": [(r", §int\):", "):\n  value: int")],
    "remove the base": [(r", §\w+", ""), (r"\([\w.\[\]]+, Rec", "(Rec")],
    "remove `by_key=True`": [(", by_key=True", "")],
    "remove it, or have it call": [
        (r"def __\w+\(self\).*", "pass"),
        ("return 1", "return super().__len__()"),
        (r"batch_shape = \(\)", "pass"),
    ],
    'write Encoded("png")': [("jpeg", "png")],
    "1 to 4 channels": [(", 5", ", 3")],
    "write _ in its place": [("#n|n-1", "_")],
    "write ... in its place": [(r"\*#n", "...")],
    "write Shaped in its place": [("Key", "Shaped")],
    "list them in one string": [("§3", "'n 3'")],
    "extend a stub class": [(r", §\w+", "")],
    "import or define it": [
        (r"(?s)(class R.*)§(\w+)", r"class \2(RecordStub): ...\n\1\2"),
        (r"(V = .*)§'(\w+)'", r"class \2(RecordStub): ...\n\1'\2'"),
    ],
    "move P above R": [(r"(?s)(class R.*)(class P.*)", r"\2\1")],
    "remove one of the bases": [(r"\(A, ", "(")],
    "rename or remove one": [(CLASS, ""), ("§class P", "class Q")],
    "move it out of the block": [(r".*:\n +§", "")],
    "remove the decorator": [("@§.*\n", "")],
    "correct the syntax": [("§= ", ""), ("§return", "...")],
    "break it into parts": [(r"§(1 \+ ){175}", "1 + " * 174 + "1\nx = x + ")],
    "mark the whole field instead": [
        (rf"§(.*){TREE}(.*)", r"Annotated[\1Any\2, Dynamic]")
    ],
    "declare what it holds": [(TREE + "(?! = 0)", F), (TREE + "(?= = 0)", "int")],
    "remove `deep_freeze=True`": [(", deep_freeze=True", "")],
    "or use a record": [(r"\(OptionsStub\)", "(RecordStub)")],
    "write it out, as in": [
        (r"\(§Factory\(int\),\)", "Factory(lambda: (int(),))"),
        ("§M", "Factory(int)"),
    ],
}

_CODE = re.compile(
    r"(?:\b(?:write|as in|such as|goes in|or)|,) "
    r"(?=(?:[A-Z]\w+|tuple|extgen\.\w+)[\[(]|np\.\w|`lambda)"
)
_NAME = re.compile(r"(?:did you mean|for example to|^name it) `(?!__)(\w+)`")
_PLACEHOLDERS = {r"\b[TKV]\b": "int", r"\bf\(x\)": "int(1)", r"\bf\b": "int"}
# These fixes name code to explain their words, or code that goes in another place.
_ONLY_BY_HAND = (
    "the Spec(...) itself",
    "a tuple, such as",
    "the record inside",
    "move it onto",
    "declare one sample's",
    "mark the whole field",
    "either way",
    "Encoded",
    "channels",
    "name the smaller size",
    "use it inside",
)
_FRAMEWORK = re.compile(
    r"(?m)^\s*(import|from) (jax|jaxtyping|torch|tensorflow|lib|attrs)\b"
)
_numbers = itertools.count()


def assert_the_fix_works(build, marked, found):
    stubs = [*_from_its_text(marked, found), *_by_hand(marked, found.fix)]
    assert stubs, f"add the way to follow {found.fix!r} to BY_HAND"
    for stub in dict.fromkeys(stubs):
        _build_and_use(build, _with_imports(stub.replace("§", ""), found.fix))


def _by_hand(marked, fix):
    for words, edits in BY_HAND.items():
        for pattern, replacement in edits if words in fix else ():
            stub, count = re.subn(pattern, replacement, marked, count=1, flags=re.M)
            if count:
                yield stub


def _from_its_text(marked, found):
    if match := re.search(r"import it with `(.*)`", found.fix):
        yield f"{match[1]}\n{marked}"
    if match := _NAME.search(found.fix):
        yield re.sub(r"§('?(?:\w+\.)*)\w+", rf"\1{match[1]}", marked)
    if match := re.search(r"(?:R the base|as|write|as in) (Generic\[.*?\])", found.fix):
        header = r"(class R\(.*?)(, §?(?:Generic|Protocol)(\[.*\])?)?\):"
        yield "from typing import Generic\n" + re.sub(
            header, rf"\1, {match[1]}):", marked
        )
    elif match := re.search(r"the bases as (.*)", found.fix):
        yield re.sub(r"(?<=class R)\(.*\)", match[1], marked)
    elif not any(words in found.fix for words in _ONLY_BY_HAND):
        for code in _suggested_code(found.fix):
            yield _put(code, marked, found)


def _suggested_code(fix):
    """Each expression that the fix tells the user to write."""
    end = 0
    for match in _CODE.finditer(fix):
        if match.end() < end:
            continue
        rest = fix[match.end() :].lstrip("`")
        ends = [m.start() for m in re.finditer(r"[ ,;`]|$", rest)]
        if rest.startswith("lambda"):
            ends = [rest.index("`")]
        code = next(rest[:stop] for stop in ends if _is_expression(rest[:stop]))
        end = match.end() + len(code)
        for placeholder, example in _PLACEHOLDERS.items():
            code = re.sub(placeholder, example, code)
        if not code.endswith("(...)"):
            yield code


def _is_expression(code):
    try:
        ast.parse(code, mode="eval")
    except SyntaxError:
        return False
    return True


def _put(code, marked, found):
    """The stub with the code in place of what is marked, or of the whole that it is in."""
    lines = marked.replace("§", "").split("\n")
    nodes = [n for n in ast.walk(ast.parse("\n".join(lines))) if hasattr(n, "lineno")]
    here = [node for node in nodes if node.lineno == found.line]
    statement = next(node for node in here if isinstance(node, ast.stmt))
    start = found.column - 1
    node = next(n for n in here if isinstance(n, ast.expr) and n.col_offset == start)
    if code.startswith("Annotated[") and "is not a field type" not in found.message:
        node = statement.annotation
    elif code.startswith("Factory("):
        node = statement.value
    line = lines[found.line - 1]
    lines[found.line - 1] = line[: node.col_offset] + code + line[node.end_col_offset :]
    return "\n".join(lines)


def _with_imports(stub, fix):
    """With the imports that the fix asks for, and without those that it made idle."""
    for line, names in re.findall(r"(?m)^(import (jax, torch|lib|attrs)\n)", stub):
        if not any(f"{name}." in stub for name in names.split(", ")):
            stub = stub.replace(line, "")
    if match := re.search(r"and (import \w+)", fix):
        stub = f"{match[1]}\n{stub}"
    if "import it with" not in fix:  # which is the fix that a user would get next
        stub = "from extgen import Dynamic, Factory\n" + stub
    return stub


def _build_and_use(build, stub):
    name = f"corrected_{next(_numbers)}"
    print(stub.rpartition("Renamed, Shape, Static\n")[2])  # shown if it fails
    build.files({f"{name}_stub.py": stub})
    if _FRAMEWORK.search(stub):  # the core tests run without them
        code = output_path(build.folder / f"{name}_stub.py").read_text("utf-8")
        compile(code, name, "exec")
        return
    if "Stub" not in stub.rpartition("import ")[2].partition("\n")[2]:
        return  # no class, so no module
    module = importlib.import_module(name)
    classes = [
        cls
        for cls in vars(module).values()
        if isinstance(cls, type)
        and issubclass(cls, extgen.Record | Options)
        and sys.modules[cls.__module__] is module
    ]
    assert classes
    for cls in classes:
        if issubclass(cls, Options):
            assert cls() == cls()
        elif not any(each.required for each in extgen.fields(cls)):
            cls().validate()
