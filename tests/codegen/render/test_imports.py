"""The output has the stub's imports, in their order, and its own among them."""

import importlib
import textwrap

import pytest

RECORD = "class R(RecordStub):\n    x: int\n"


def head(build, stub, **others):
    """The output up to its first definition."""
    build.files({"out_stub.py": textwrap.dedent(stub) + RECORD, **others})
    text = (build.folder / "out.py").read_text()
    return text[
        text.index("\n", text.index("checksum=")) : text.index("\n_stub = ")
    ].strip()


def test_the_stubs_imports_and_ours_are_one_block(build):
    stub = '''\
        """Doc."""
        # Why math.
        import math
        from typing import TYPE_CHECKING, Annotated

        import yaml  # type: ignore[import-untyped]
        import numpy.typing as npt, os
        import numpy

        from sizes import N
        from extgen import RecordStub, Shape

        if TYPE_CHECKING:
            import torch

        class A(RecordStub):
            a: Annotated[npt.NDArray[numpy.int8], Shape(N)] = (1,)
            b: "torch.Tensor | None" = None
            def f(self):
                return yaml, os, math
        '''
    assert head(build, stub, **{"sizes.py": "N = 1"}) == textwrap.dedent('''\
        """Doc."""

        # Why math.
        import math
        from collections.abc import Iterable
        from typing import TYPE_CHECKING, Annotated, Any, Self

        import yaml  # type: ignore[import-untyped]
        import numpy.typing as npt, os
        import numpy

        from sizes import N
        from extgen import ArraySpec, Shape
        from extgen.runtime.support import RUNTIME_3 as _rt, _KEEP, _ndarray, _new

        if TYPE_CHECKING:
            import torch as _torch
        else:
            _torch = _rt.Late("torch")
        ''').strip()


def test_the_module_has_every_name_of_its_stub_but_extgens_own(build):
    m = build(
        "from typing import Literal, Union\nfrom extgen import RecordStub, Static\n"
        "class R(RecordStub):\n  x: Union[int, str]"
    )
    assert {"Literal", "Union", "Static"} <= set(dir(m))
    assert not hasattr(m, "RecordStub")


def test_our_imports_wait_for_code_that_sets_up_the_process(build):
    stub = """\
        import os
        os.environ.get("THREADS")
        import numpy as np
        from extgen import RecordStub
        """
    text = head(build, stub)
    assert text.index("os.environ") < text.index("numpy") < text.index("extgen")


def test_an_import_in_a_cycle_is_for_checkers_and_ours_has_a_stand_in(build):
    stub = """\
        from extgen import RecordStub
        from other_stub import Other

        class A(RecordStub):
            other: "Other | None"
        """
    other = "from out_stub import A\nclass Other(A):\n  y: int"
    assert head(build, stub, **{"other_stub.py": other}).endswith(
        "if TYPE_CHECKING:\n    import other as _other\n    from other import Other\n"
        'else:\n    _other = _rt.Late("other")'
    )


@pytest.mark.parametrize(
    "imports",
    [
        "import second\nimport first\nfirst",
        "from second import *\nimport first\nfirst",
        "import second  # isort: skip\nimport first\nfirst, second",
        "from second import value\nfrom first import value\nvalue",
    ],
    ids=["for its effect", "star", "marked", "bound again"],
)
def test_an_import_whose_place_may_matter_keeps_it(build, imports):
    logs = {
        f"{name}.py": f"import log\nlog.order.append({name!r})\nvalue = {name!r}"
        for name in ("first", "second")
    }
    stub = f"from extgen import RecordStub\n{imports}\n"
    head(build, stub, **logs, **{"log.py": "order = []"})
    assert importlib.import_module("out").R(1).x == 1
    assert importlib.import_module("log").order == ["second", "first"]


def test_numpy_still_waits_for_an_import_that_sets_it_up(build):
    stub = """\
        import threads
        from extgen import ArraySpec, RecordStub
        class A(RecordStub):
            a: ArraySpec([2], "float32")
        """
    text = head(build, stub, **{"threads.py": ""})
    assert text.index("import threads") < text.index("numpy") < text.index("extgen")


def test_a_star_does_not_overwrite_our_names(build):
    stub = "from extgen import RecordStub\nfrom names import *\n"
    head(build, stub, **{"names.py": "globals().update(Iterable=None)"})
    assert importlib.import_module("out").R(1).x == 1
