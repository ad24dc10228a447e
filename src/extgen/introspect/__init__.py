"""Questions about live functions and classes, answered through decorators."""

from extgen import _publish
from extgen.introspect.frames import currentframe, getframeinfo, stack
from extgen.introspect.kinds import (
    SPECIAL_BUILTINS,
    isanytargetmethod,
    isbuiltin,
    isclass,
    isconstructor,
    isframe,
    isfunction,
    isgenerator,
    isgeneratorfunction,
    islambda,
    ismethod,
    ismodule,
    isnamedtuple,
    isroutine,
)
from extgen.introspect.namespaces import (
    getfutureimports,
    getmembers,
    getnamespace,
    getqualifiedname,
)
from extgen.introspect.owners import (
    SuperWrapperForDynamicAttrs,
    getdefiningclass,
    getmethodclass,
    getmethodself,
    getmro,
)
from extgen.introspect.parameters import (
    getargspec,
    getcallargs,
    getfullargspec,
    signature,
)
from extgen.introspect.source import (
    getdoc,
    getfile,
    getimmediatesource,
    getmodule,
    getsource,
    getsourcefile,
    getsourcelines,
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
    "getframeinfo",
    "getfullargspec",
    "getfutureimports",
    "getimmediatesource",
    "getmembers",
    "getmethodclass",
    "getmethodself",
    "getmodule",
    "getmro",
    "getnamespace",
    "getqualifiedname",
    "getsource",
    "getsourcefile",
    "getsourcelines",
    "isanytargetmethod",
    "isbuiltin",
    "isclass",
    "isconstructor",
    "isframe",
    "isfunction",
    "isgenerator",
    "isgeneratorfunction",
    "islambda",
    "ismethod",
    "ismodule",
    "isnamedtuple",
    "isroutine",
    "signature",
    "stack",
]
_publish(__name__, *__all__)
