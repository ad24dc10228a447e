"""Questions about live functions and classes, answered through decorators."""

from extgen.runtime.introspect.frames import currentframe, stack
from extgen.runtime.introspect.kinds import (
    SPECIAL_BUILTINS,
    isbuiltin,
    isclass,
    isfunction,
    islambda,
    ismethod,
    ismodule,
    isnamedtuple,
    isroutine,
)
from extgen.runtime.introspect.namespaces import (
    getfutureimports,
    getnamespace,
    getqualifiedname,
)
from extgen.runtime.introspect.owners import (
    SuperWrapperForDynamicAttrs,
    getdefiningclass,
    getmethodclass,
    getmethodself,
    getmro,
)
from extgen.runtime.introspect.parameters import (
    getargspec,
    getcallargs,
    getfullargspec,
    signature,
)
from extgen.runtime.introspect.source import (
    getdoc,
    getfile,
    getimmediatesource,
    getsource,
)

__all__ = [
    "SPECIAL_BUILTINS",
    "SuperWrapperForDynamicAttrs",
    "currentframe",
    "getargspec",
    "getcallargs",
    "getdefiningclass",
    "getdoc",
    "getfile",
    "getfullargspec",
    "getfutureimports",
    "getimmediatesource",
    "getmethodclass",
    "getmethodself",
    "getmro",
    "getnamespace",
    "getqualifiedname",
    "getsource",
    "isbuiltin",
    "isclass",
    "isfunction",
    "islambda",
    "ismethod",
    "ismodule",
    "isnamedtuple",
    "isroutine",
    "signature",
    "stack",
]
