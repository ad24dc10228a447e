"""What one stored form takes, the others take."""

import datetime as dt
import json
import pathlib

import pytest

import extgen
from extgen import FieldTypeError, FormatError, static_values
from extgen.integrations import static_json
from tests.stored_samples import (
    NEWER_STATICS,
    NEWEST_STATICS,
    NUMPY_SCALARS,
    STATICS,
    Access,
    assert_identical,
    forged,
    parts_of,
)

# JSON prints no int of thousands of digits.
VALUES = [x for x in STATICS if not (type(x) is int and x.bit_length() > 100)]
VALUES += [*NUMPY_SCALARS, *NEWER_STATICS, *NEWEST_STATICS, Access(8)]


@pytest.fixture(scope="module")
def m(build_once):
    return build_once("""
        class Box(RecordStub):
            it: Annotated[object, Static]

        class Settings(OptionsStub):
            it: Annotated[object, Static] = "unset"
        """)


def _through_json(value):
    text = json.dumps(extgen.to_dict(value), allow_nan=False, ensure_ascii=False)
    return extgen.from_dict(type(value), json.loads(text.encode()))


FORMS = {
    "save": lambda m, x: extgen.loads(extgen.dumps(m.Box(x))).it,
    "spec": lambda m, x: extgen.spec_from_json(extgen.spec_to_json(m.Box.Spec(x))).it,
    "to_dict": lambda m, x: _through_json(m.Box(x)).it,
    "options": lambda m, x: _through_json(m.Settings(it=x)).it,
    "export": lambda m, x: static_json.from_json(static_json.to_json(x, "Box")),
}


def test_every_row_has_a_sample():
    stored = {cls for cls, row in static_values.TABLE.items() if row.node}
    concrete = {pathlib.PosixPath, pathlib.WindowsPath}
    assert stored - set(map(type, VALUES)) == concrete - {type(pathlib.Path())}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_every_value_back(m, form):
    for value in VALUES:
        assert_identical(FORMS[form](m, value), value)


@pytest.mark.parametrize("form", FORMS)
def test_no_form_takes_a_subclass_for_its_base(m, form):
    with pytest.raises(FieldTypeError, match=r"(Box|Settings).*Day"):
        FORMS[form](m, type("Day", (dt.date,), {})(2020, 1, 1))


@pytest.mark.parametrize("name", static_values.TEXT_FORMS)
def test_the_example_in_an_error_can_be_typed(name):
    cls = static_values.TEXT_FORMS[name]
    if cls not in (pathlib.PosixPath, pathlib.WindowsPath):
        value = static_values.read_text(cls, static_values.text_form(cls).example)
        assert (
            static_values.read_text(cls, static_values.write_text(cls, value)) == value
        )


def test_only_the_newest_values_need_format_3():
    for value in NEWEST_STATICS:
        metadata = parts_of(extgen.dumps([value]))[1]
        assert metadata["extgen.format"] == "3"
        with pytest.raises(FormatError, match="damaged"):
            extgen.loads(forged(json.loads(metadata["extgen.tree"]), format="2"))


@pytest.mark.parametrize(
    "tree",
    [
        ["text", "os.system", "true"],
        ["text", "fractions.Fraction", "1/0"],
        ["text", "fractions.Fraction", "1e999999999"],
        ["pattern", "(", 0],
        ["pattern", 1, 0],
    ],
)
def test_a_malformed_node_is_damage(tree):
    with pytest.raises(FormatError, match="damaged"):
        extgen.loads(forged(tree, format="3"))
