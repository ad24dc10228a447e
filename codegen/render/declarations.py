"""A field's type as the runtime checks it: an entry of the generated field table."""

from extgen.codegen.model import Symbol
from extgen.codegen.model.calls import Argument, Call, ClassArgument, Thunk
from extgen.codegen.render.naming import Speller


def spelled(argument: Argument, speller: Speller) -> str:
    """The code for a call of the runtime, or for a part of one."""
    match argument:
        case Call(function, arguments, keywords):
            given = [spelled(each, speller) for each in arguments]
            given += [f"{name}={spelled(each, speller)}" for name, each in keywords]
            return f"{speller.value(function)}({', '.join(given)})"
        case ClassArgument(cls, may_be_alias):
            is_plain = speller.spell(cls).ready and not may_be_alias
            return ("" if is_plain else "lambda: ") + speller.value(cls)
        case Thunk(code):
            return f"lambda: {speller.code(code)}"
        case Symbol():
            return speller.value(argument)
    return argument
