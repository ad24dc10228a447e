import collections
import email
import json
import types
from email.mime.text import MIMEText

import pytest

from extgen import introspect
from tests.decorating import load_module

SHADOWED = "global"


def module_with(**members):
    module = types.ModuleType("made")
    vars(module).update(members)
    return module


def test_getnamespace_puts_the_closure_over_a_copy_of_the_globals():
    SHADOWED = "closure"
    namespace = introspect.getnamespace(lambda: len(SHADOWED))
    assert namespace["SHADOWED"] == "closure"
    assert globals()["SHADOWED"] == "global"
    assert namespace["json"] is json
    assert "len" not in namespace


def test_getnamespace_skips_an_unbound_closure_variable():
    def early():
        return later

    assert "later" not in introspect.getnamespace(early)
    later = 1
    assert introspect.getnamespace(early)["later"] == 1


def test_a_builtin_has_no_namespace():
    with pytest.raises(AttributeError):
        introspect.getnamespace(len)


def test_the_first_direct_name_wins_by_identity():
    wanted = [1]
    namespace = {"m": module_with(x=wanted), "equal": [1], "a": wanted, "b": wanted}
    assert introspect.getqualifiedname(namespace, wanted) == "a"
    assert introspect.getqualifiedname(namespace, [1]) is None


@pytest.mark.parametrize("depth", [0, 5])
def test_the_own_module_comes_before_others(depth):
    namespace = {"other": module_with(alias=json.dumps), "j": json}
    assert introspect.getqualifiedname(namespace, json.dumps, depth) == "j.dumps"


def test_modules_are_searched_to_max_depth():
    wanted = nested = object()
    for _ in range(5):
        nested = module_with(m=nested)
    assert introspect.getqualifiedname({"m": nested}, wanted) == "m.m.m.m.m.m"
    assert introspect.getqualifiedname({"m": nested}, wanted, max_depth=4) is None
    assert introspect.getqualifiedname({"m": module_with(m=nested)}, wanted) is None


def test_the_shortest_name_wins():
    wanted = object()
    near = module_with(x=wanted)
    namespace = {"far": module_with(near=near), "near": near}
    assert introspect.getqualifiedname(namespace, wanted) == "near.x"


def test_cycles_end_and_classes_are_not_searched():
    class Holder:
        held = object()

    first = module_with(Holder=Holder)
    first.second = module_with(first=first)
    assert introspect.getqualifiedname({"m": first}, Holder.held, 50) is None


@pytest.mark.parametrize("obj", [collections.Counter(), collections.Counter.update])
def test_an_own_module_that_lacks_the_object(obj):
    namespace = {"collections": collections}
    assert introspect.getqualifiedname(namespace, obj) is None
    namespace["m"] = module_with(x=obj)
    assert introspect.getqualifiedname(namespace, obj) == "m.x"


def test_getfutureimports(tmp_path):
    text = """
        from __future__ import print_function, annotations, division as renamed
        generators = 1
        def function(): ...
        class Box:
            def method(self): ...
    """
    module = load_module(tmp_path / "future.py", text)
    expected = ("annotations", "division", "print_function")
    assert introspect.getfutureimports(module.function) == expected
    assert introspect.getfutureimports(module.Box().method) == expected
    for other in (module.Box, module, len, module_with):
        assert introspect.getfutureimports(other) == ()


def test_the_own_module_is_free_at_every_depth():
    name = introspect.getqualifiedname
    assert name(vars(email), MIMEText, max_depth=1) == "mime.text.MIMEText"
    assert name({"email": email}, MIMEText, max_depth=2) == "email.mime.text.MIMEText"
    assert name({"email": email}, MIMEText, max_depth=1) is None


def test_getmembers():
    module = module_with(b=json, a=email, c=1)
    assert introspect.getmembers(module, introspect.ismodule) == [
        ("a", email),
        ("b", json),
    ]
    assert ("c", 1) in introspect.getmembers(module)
