"""Generated inputs, with the answers of TensorFlow 2.22 and dm-tree 0.1.10."""

import ast
import builtins
import json
from pathlib import Path

import pytest

from extgen import nest

CASES = json.loads((Path(__file__).parents[2] / "data/nest_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["op"])
def test_recorded_case(case):
    function = getattr(nest, case["op"])
    args = ast.literal_eval(case["args"])
    if case["op"] == "map_structure":
        args = (lambda *xs: repr(xs), *args)
    if "raises" in case:
        with pytest.raises((TypeError, ValueError)) as caught:
            function(*args)
        assert caught.type is getattr(builtins, case["raises"])
    else:
        assert repr(function(*args)) == case["result"]
