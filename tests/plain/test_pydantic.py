import dataclasses
import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import jsonschema
import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

import extgen
from extgen.testing import example, records
from tests.plain_samples import MAKEABLE, STUB

pytestmark = pytest.mark.filterwarnings("error")
MODES = ("validation", "serialization")


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


def checker(adapter, mode):
    schema = adapter.json_schema(mode=mode)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(
        json.loads(json.dumps(schema, allow_nan=False))
    )


@pytest.mark.parametrize("name", MAKEABLE)
def test_a_dump_fits_both_schemas_and_comes_back(m, name):
    cls = getattr(m, name)
    adapter = TypeAdapter(cls)
    checkers = [checker(adapter, mode) for mode in MODES]

    @settings(max_examples=12)
    @given(records(cls, st.lists(st.integers(0, 2), max_size=2 * cls._batchable_)))
    def check(record):
        text = adapter.dump_json(record)
        assert json.loads(text) == extgen.to_dict(record)
        assert adapter.validate_json(text) == record
        for each in checkers:
            each.validate(json.loads(text))

    check()


def test_records_as_fields(m):
    class Request(pydantic.BaseModel):
        first: m.Box = pydantic.Field(description="Ours.")
        others: list[m.Box | m.Interval | int] = []
        step: m.Step[m.Box] | None = None
        anything: extgen.Record | None = None

    box = m.Box([0, 0, np.inf, 1], 2)
    others = [m.Named(0, 1), box, 3]
    request = Request(first=box, others=others, step=m.Step(box), anything=box)
    assert request.first is box and request.model_dump()["first"] is box
    assert Request.model_validate(request.model_dump()) == request
    assert Request.model_validate_json(request.model_dump_json()) == request
    for mode in MODES:
        checker(TypeAdapter(Request), mode).validate(request.model_dump(mode="json"))
    schema = Request.model_json_schema()
    first, reference = schema["properties"]["first"], {"$ref": "#/$defs/Box"}
    assert first.pop("description") == "Ours."
    assert first in (reference, {"allOf": [reference]})  # the latter before 2.9
    assert schema["$defs"]["Box"]["description"] == "A rectangle."
    corners = schema["$defs"]["Box"]["properties"]["corners"]
    assert corners["description"] == "Left, top, right and bottom."


def test_pydantic_would_pass_over_the_hooks_of_a_generic_dataclass():
    """If this fails, integrations/dataclass_view.py may no longer need to know pydantic."""
    item = TypeVar("item")

    @dataclasses.dataclass
    class Hooked(Generic[item]):
        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return handler(int)

    assert TypeAdapter(Hooked).json_schema()["type"] == "integer"
    assert TypeAdapter(Hooked[int]).json_schema()["type"] == "object"


def test_a_bad_value_is_a_validation_error_with_its_place(m):
    class Request(pydantic.BaseModel):
        trees: list[m.Tree]
        interval: m.Interval

    trees = [
        {"value": 1, "children": [{"value": 0.5}]},
        3,
        {},
        {"value": {"$bytes": 1}},
    ]
    with pytest.raises(ValidationError) as caught:
        Request(trees=trees, interval={"low": 1, "high": 0})
    errors = json.loads(caught.value.json())
    assert [each["loc"] for each in errors] == [
        ["trees", 0, "children", 0, "value"],
        ["trees", 1],
        ["trees", 2],
        ["trees", 3],
        ["interval"],
    ]
    assert "Tree.children[0].value: expected int16 array" in errors[0]["msg"]
    assert "low is above high" in errors[-1]["msg"]


@pytest.mark.parametrize("key", [-1, "it's", "a.b[0]", ""])
def test_the_place_has_every_key(build_once, key):
    module = build_once("""
        from collections.abc import Mapping
        from extgen import RecordStub

        class Scores(RecordStub):
            by_key: Mapping[int | str, tuple[float, ...]]
    """)
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(module.Scores).validate_python({"by_key": {key: [0.5, "high"]}})
    assert caught.value.errors()[0]["loc"] == ("by_key", key, 1)


def test_dumping_by_the_value_and_not_the_annotation(m):
    class Reply(pydantic.BaseModel):
        box: m.Box
        step: m.Step[m.Box]
        anything: Any

    box = m.Box([0, 0, np.inf, 1], 2)
    reply = Reply(box=box, step=m.Step(box), anything=[box])
    text = reply.model_dump_json(serialize_as_any=True)
    assert text == reply.model_dump_json()
    assert json.loads(text)["anything"] == [extgen.to_dict(box)]
    assert reply.model_dump(serialize_as_any=True)["box"] is box


def test_very_deep_data_is_a_validation_error(m):
    data = {"value": 1}
    for _ in range(2000):
        data = {"value": 1, "left": data}
    with pytest.raises(ValidationError, match="nested too deeply"):
        TypeAdapter(m.Tree).validate_python(data)


def test_users_own_hooks_and_annotations_win(m):
    class AsText(m.Tree):
        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return handler(Annotated[int, pydantic.AfterValidator(lambda n: cls(n))])

    assert TypeAdapter(AsText).json_schema() == {"type": "integer"}
    box = m.Box([0] * 4, 7)

    class Reply(pydantic.BaseModel):
        short: Annotated[m.Box, pydantic.PlainSerializer(lambda b: int(b.label), int)]
        whole: m.Box = box

    dumped = Reply(short=box).model_dump(mode="json")
    assert dumped == {"short": 7, "whole": extgen.to_dict(box)}
    checker(TypeAdapter(Reply), "serialization").validate(dumped)
    assert (
        Reply.model_json_schema()["properties"]["whole"]["default"] == dumped["whole"]
    )


def test_the_schemas_refuse_what_they_can(m):
    graph = extgen.to_dict(example(m.Graph))
    schema = checker(TypeAdapter(m.Graph), "validation")
    assert schema.is_valid(graph)
    bad = [{"n": "1"}, {"nodes": [[1]]}, {"offsets": [-1]}, {"mask": [[2]]}, {"x": 1}]
    assert [each for each in bad if schema.is_valid(graph | each)] == []
    reading, writing = (TypeAdapter(m.Model).json_schema(mode=mode) for mode in MODES)
    assert reading["required"] == ["apply"] and writing["required"] == ["size"]
    assert reading["properties"]["size"] == {"type": "integer", "default": 1}
    assert [*writing["properties"]] == ["size"]


def test_both_modes_in_one_document_as_openapi_has_them(m):
    inputs = [(mode, mode, TypeAdapter(m.Tree)) for mode in MODES]
    template = "#/components/schemas/{model}"
    _, document = TypeAdapter.json_schemas(inputs, ref_template=template)
    assert {"Tree-Input", "Tree-Output"} <= document["$defs"].keys()
    assert "#/$defs" not in json.dumps(document)


WITH_HOOKS = """
import sys

import samples

lazy = ("pydantic", "hypothesis", "pytest", "extgen.plain", "extgen.integrations.html")
assert not [name for name in sys.modules if name.startswith(lazy)]
import extgen.testing

assert not {"pydantic", "hypothesis", "pytest"} & sys.modules.keys()
import pydantic

for cls in vars(samples).values():
    if hasattr(cls, "_schema_"):
        record, adapter = extgen.testing.example(cls), pydantic.TypeAdapter(cls)
        assert adapter.validate_json(adapter.dump_json(record)) == record
        assert adapter.json_schema() and "<table" in record._repr_html_()
        print(cls.__name__)
"""


def test_a_module_gets_the_hooks_and_loads_nothing_for_them(build):
    stub = Path(__file__).parents[1] / "compat/format1/compat1_parts_stub.py.txt"
    build.files({"samples_stub.py": stub.read_text("utf-8")})
    command = [sys.executable, "-B", "-c", WITH_HOOKS]
    result = subprocess.run(command, cwd=build.folder, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout, result.stderr


def test_a_union_leaves_a_mapping_to_the_member_that_is_one(m):
    data = {"corners": [0] * 4, "label": 1}
    for other in (dict, dict[str, list[float] | float]):
        adapter = TypeAdapter(m.Box | other)
        assert type(adapter.validate_python(data)) is dict
        assert type(adapter.validate_json(json.dumps(data))) is dict
    for strict in (False, True):
        adapter = TypeAdapter(m.Box | int)
        assert adapter.validate_python(data, strict=strict) == m.Box(**data)
        assert adapter.validate_json(json.dumps(data), strict=strict) == m.Box(**data)
