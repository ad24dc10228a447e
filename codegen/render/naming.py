"""Spells symbols in the output, adding an import or an alias where the stub has no name."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass

from extgen.codegen.model import (
    OWN_PARAMETERS,
    SUPPORT,
    Binding,
    Expression,
    StubClass,
    StubModule,
    Symbol,
    library,
    quote,
)
from extgen.codegen.model.calls import Argument, Call, ClassArgument, Thunk

RUNTIME = "RUNTIME_3"
_ALWAYS_IMPORTABLE = sys.stdlib_module_names | {"extgen", "numpy", "ml_dtypes"}
_NDARRAY = Symbol("numpy.typing", "NDArray")
_ANY = Symbol("typing", "Any")
_COMMON_TYPES = (
    _ANY,
    *[Symbol("collections.abc", n) for n in ("Callable", "Mapping", "Sequence")],
)
_FRAMEWORKS = ("jax", "torch", "tensorflow")
_MODULE_ALIASES = {"numpy": "np", "builtins": "builtins"}


@dataclass(frozen=True)
class Spelling:
    text: str
    ready: bool = True
    """It has a value while the class is being made."""
    deferred: bool = False
    """Its module is not imported with this one."""


@dataclass(frozen=True)
class Import:
    module: str
    name: str
    """Empty to import the module itself."""
    local: str


class Namer:
    """The names that one generated module adds to the stub's."""

    def __init__(self, module: StubModule) -> None:
        self.module = module
        self.imports: dict[tuple[str, str], Import] = {}
        self.late_imports: dict[str, Import] = {}
        """By module: what checkers import, for a name that stands in for it at run time."""
        self.spellings: dict[tuple[Symbol, int], list[Spelling]] = {}
        self.aliases: dict[str, str] = {}
        """For a top-level name that a field shadows, its other name."""
        self._constants: dict[str, str] = {}
        self._new_constants: list[str] = []
        self._taken = {*re.findall(r"\w+", module.text), *module.bound_names}
        for cls in module.classes:
            self._taken |= {each.name for each in cls.fields} | cls.inherited_names

    def fresh(self, wanted: str) -> str:
        """That name or, if the stub has it anywhere, one with more underscores."""
        while wanted in self._taken:
            wanted = f"{wanted}_" if wanted.startswith("_") else f"_{wanted}"
        self._taken.add(wanted)
        return wanted

    def imported(self, module: str, name: str, wanted: str) -> str:
        """The local name of an import of the output's own."""
        if (module, name) not in self.imports:
            self.imports[module, name] = Import(module, name, self.fresh(wanted))
        return self.imports[module, name].local

    def late(self, symbol: Symbol) -> Spelling:
        """The symbol through a module that is imported only when a name in it is read."""
        module, name = symbol.module, ""
        if module.startswith("."):
            name = module.rpartition(".")[2]
            module = module.removesuffix(name)
            if not name and symbol.home is not None:  # it is a package's `__init__`
                folder = symbol.home.parent
                is_inner = folder.with_name("__init__.py").exists()
                module, name = (
                    (f"{module}.", folder.name) if is_inner else (folder.name, "")
                )
            elif module.strip("."):
                module = module.removesuffix(".")
        if symbol.module not in self.late_imports:
            local = self.fresh(f"_{name or module.rpartition('.')[2]}")
            self.late_imports[symbol.module] = Import(module, name, local)
        text = f"{self.late_imports[symbol.module].local}.{symbol.name}"
        return Spelling(text.rstrip("."), ready=False, deferred=True)

    def constant(self, wanted: str, value: str) -> str:
        """The name of a module-level constant, which hot paths read faster."""
        if value not in self._constants:
            self._constants[value] = self.fresh(wanted)
            self._new_constants.append(f"{self._constants[value]} = {value}")
        return self._constants[value]

    def take_new_constants(self) -> list[str]:
        """The definitions that must come before the class that was just rendered."""
        new, self._new_constants = self._new_constants, []
        return new


@dataclass(frozen=True)
class Speller:
    """Spells symbols for one place in the output, where some names are shadowed."""

    namer: Namer
    line: int
    """Of the class, in the stub."""
    shadowed: Collection[str] = ()
    inside: Symbol | None = None
    """The class whose body is being evaluated, which has no name yet."""
    checkers_only: bool = False
    """What it spells may not exist at run time, so it is neither imported nor evaluated."""

    def __call__(self, dotted: str) -> str:
        """A library's name, such as "typing.Any"; a bare one is a builtin."""
        return self.value(library(dotted))

    @property
    def rt(self) -> str:
        """The support module, under the name that says which version is needed."""
        return self.namer.imported(SUPPORT.module, RUNTIME, "_rt")

    def support(self, name: str) -> str:
        """A name of the support module as a global, which is faster than an attribute."""
        return self.namer.imported(SUPPORT.module, name, name)

    def value(self, symbol: Symbol) -> str:
        """An expression for the symbol at run time."""
        return self.spell(symbol).text

    def code(self, expression: Expression) -> str:
        """The expression, for run time."""
        return "".join(p if isinstance(p, str) else self.value(p) for p in expression)

    def call(self, argument: Argument) -> str:
        """A call of the runtime, or a part of one."""
        match argument:
            case Call(function, arguments, keywords):
                given = [self.call(each) for each in arguments]
                given += [f"{name}={self.call(each)}" for name, each in keywords]
                return f"{self.value(function)}({', '.join(given)})"
            case ClassArgument(cls, may_be_alias):
                is_plain = self.spell(cls).ready and not may_be_alias
                return ("" if is_plain else "lambda: ") + self.value(cls)
            case Thunk(code):
                return f"lambda: {self.code(code)}"
            case Symbol():
                return self.value(argument)
        return argument

    def annotation(self, expression: Expression, *, evaluated: bool = True) -> str:
        """The expression as an annotation, in quotes if it cannot be evaluated yet."""
        text = self.unevaluated(expression)
        # Evaluating `NDArray[...]` would be half of a class's import time.
        is_slow = evaluated and _NDARRAY in expression
        is_plain = self._is_ready(expression) and not is_slow
        is_plain |= self.checkers_only and not evaluated
        return text if self.namer.module.postponed or is_plain else quote(text)

    def type_argument(self, expression: Expression) -> str:
        """The expression where it is always evaluated, but only type checkers read it."""
        text = self.unevaluated(expression)
        is_name = len(expression) == 1 and text.replace(".", "").isidentifier()
        return text if is_name and self._is_ready(expression) else quote(text)

    def unevaluated(self, expression: Expression) -> str:
        """The expression where Python never evaluates it."""
        text = self.code(expression)
        return f"({text})" if "\n" in text else text

    def _is_ready(self, expression: Expression) -> bool:
        symbols = [each for each in expression if isinstance(each, Symbol)]
        if self.checkers_only:  # `Box[int]` may mean nothing at run time
            is_plain = all(
                each.module in (OWN_PARAMETERS, "builtins") or each in _COMMON_TYPES
                for each in symbols
            )
            # In quotes, the `T` of `class A[T]` would be hidden from `get_type_hints`.
            has_parameter = any(each.module == OWN_PARAMETERS for each in symbols)
            if not (
                is_plain and (has_parameter or len(expression) == len(symbols) == 1)
            ):
                return False
        return all(self.spell(each).ready for each in symbols)

    def spell(self, symbol: Symbol) -> Spelling:
        """The best name for the symbol here."""
        module = self.namer.module
        head, dot, rest = symbol.name.partition(".")
        if symbol.module == SUPPORT.module:
            return Spelling(f"{self.rt}.{symbol.name}")
        if symbol.module == OWN_PARAMETERS:
            return Spelling(symbol.name)
        if symbol.home == module.home:
            return self._own(head, dot + rest)
        is_rebound = head in module.bound_names or head in self.shadowed
        if symbol.module == "builtins" and not is_rebound:
            return Spelling(symbol.name)

        root = symbol.module.partition(".")[0]
        is_library = symbol.home is None and root in _ALWAYS_IMPORTABLE
        options = self.namer.spellings.get((symbol, self.line))
        if options is None:
            options = [s for b in module.bindings if (s := self._through(b, symbol))]
            self.namer.spellings[symbol, self.line] = options
        visible = [s for s in options if s.text.partition(".")[0] not in self.shadowed]
        usable = [s for s in visible if not s.deferred and (s.ready or not is_library)]
        if usable:
            return min(usable, key=lambda s: (not s.ready, len(s.text)))

        if is_library:  # only checkers may know a name that a stub takes from `typing`
            is_sure = root in ("numpy", "extgen") or symbol in _COMMON_TYPES
            is_late = self.checkers_only and not is_sure
        else:
            is_late = (
                self.checkers_only
                or symbol.home in module.cyclic_modules
                or (symbol.home is None and root in _FRAMEWORKS)
                or any(each.deferred for each in options)
            )
        if is_late and symbol.module != "builtins":
            return self.namer.late(symbol)
        if not symbol.name:
            return Spelling(self.namer.imported(symbol.module, "", f"_{root}"))
        if symbol.module in _MODULE_ALIASES:
            alias = self.namer.imported(
                symbol.module, "", _MODULE_ALIASES[symbol.module]
            )
            return Spelling(f"{alias}.{symbol.name}")
        return Spelling(self.namer.imported(symbol.module, head, head) + dot + rest)

    def _own(self, head: str, rest: str) -> Spelling:
        if self.inside is not None and head == self.inside.name and rest:
            return Spelling(rest[1:])
        line = self.namer.module.definitions.get(head, 0)
        if head in self.shadowed:
            aliases = self.namer.aliases
            head = aliases.get(head) or aliases.setdefault(head, self.namer.fresh(head))
        return Spelling(head + rest, line < self.line)

    def _through(self, binding: Binding, symbol: Symbol) -> Spelling | None:
        known, wanted = binding.target.dotted, symbol.dotted
        if binding.target.home != symbol.home:
            return None
        if symbol.home is None and len(known) < len(symbol.module):
            return None  # importing a package does not import its submodules
        if known and not f"{wanted}.".startswith(f"{known}."):
            return None
        text = binding.local + (wanted[len(known) :] if known else f".{wanted}").rstrip(
            "."
        )
        ready = binding.line < self.line and not binding.deferred
        return Spelling(text, ready, binding.deferred)


class ClassSpellers:
    """A speller for each kind of place in one class's generated code."""

    def __init__(self, cls: StubClass, namer: Namer) -> None:
        own = {"Spec", *[f.name for f in cls.fields], *cls.body.names, *cls.spec.names}
        self.function_body = Speller(namer, cls.line)
        """Where no field is a parameter."""
        self.member = Speller(namer, cls.line, own)
        """Where a field or a member may shadow a name."""
        self.class_body = Speller(namer, cls.line, own, cls.symbol)
        """As `member`, and evaluated while the class is being made."""
