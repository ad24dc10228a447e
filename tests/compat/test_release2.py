"""What release 0.2 stored opens whole. Nothing in release2/ is ever regenerated."""

import json
import pickle
import pkgutil
import subprocess
import sys

import pytest

import extgen
from extgen import AnonymousRecord, introspect
from extgen.decorators import unwrap
from extgen.options import from_dict, to_dict
from tests.compat import release2_values as values
from tests.compat.release2_values import FOLDER, pickles, unpickled
from tests.stored_samples import assert_identical

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def m(build_stored):
    return build_stored(FOLDER)


def assert_same_record(found, expected):
    assert type(found) is type(expected)
    if extgen.is_packed(expected):
        found, expected = extgen.unpack(found), extgen.unpack(expected)
    if getattr(
        expected, "batch_shape", ()
    ):  # its object arrays have no bytes to compare
        assert found.batch_shape == expected.batch_shape
        assert extgen.dumps(found) == extgen.dumps(expected)
        assert found == expected
    else:
        assert_identical(found, expected)


@pytest.mark.parametrize("mmap", [False, True])
def test_the_file(m, mmap):
    found = extgen.load(FOLDER / "records.safetensors", mmap=mmap)
    assert list(found) == list(values.records(m))
    for name, expected in values.records(m).items():
        assert_same_record(found[name], expected)
    assert_identical(found["state"], values.state(m))


@pytest.mark.parametrize("name", pickles("records"))
def test_a_pickled_record(m, name):
    assert_same_record(unpickled("records", name), values.records(m)[name])


def test_each_sample_has_its_own_values(m):
    saved = extgen.load(FOLDER / "records.safetensors")["batch"]
    for batch in (saved, unpickled("records", "batch")):
        assert batch.file.tolist() == ["0é.png", "1é.png", "2é.png"]
        assert batch.size.tolist() == [None, (1, 2), None]
        assert list(batch[::-1]) == [values.photo(m, n) for n in (2, 1, 0)]


@pytest.mark.parametrize("name", pickles("flattened"))
def test_a_pickle_of_what_flatten_gave(m, name):
    expected = values.records(m)[name]
    leaves, static = unpickled("flattened", name)
    assert_same_record(type(expected).unflatten(static, leaves), expected)


@pytest.mark.parametrize("name", pickles("specs"))
def test_a_spec(m, name):
    expected = values.specs(m)[name]
    assert unpickled("specs", name) == expected
    texts = json.loads((FOLDER / "specs.json").read_text())
    assert extgen.spec_from_json(texts[name]) == expected


@pytest.mark.parametrize("name", pickles("options"))
def test_options(m, name):
    expected = values.options(m)[name]
    data = json.loads((FOLDER / "options.json").read_text())[name]
    for found in (unpickled("options", name), from_dict(type(expected), data)):
        assert found == expected
        assert to_dict(found) == to_dict(expected)  # the same ones are set


def test_frozen_options_stay_frozen(m):
    with pytest.raises(ValueError, match="frozen"):
        unpickled("options", "frozen").threading.workers = 1


def test_records_as_plain_data(m):
    data = json.loads((FOLDER / "plain.json").read_text())
    for name in ("sample", "batch", "scene"):
        expected = values.records(m)[name]
        assert extgen.from_dict(type(expected), data[name]) == expected


@pytest.mark.parametrize("name", pickles("others"))
def test_another_value(m, name):
    assert_identical(unpickled("others", name), values.others(m)[name])


def test_fields(m):
    for name, found in unpickled("results", "fields").items():
        fields = extgen.fields(getattr(m, name))
        assert found == [f for f in fields if not (f.required or f.name == "info")]


def test_argument_specs():
    assert unpickled("results", "argspecs") == (
        introspect.getargspec(lambda a, b=1: 0),
        introspect.getfullargspec(lambda a, *, b=1: 0),
    )


def test_public_functions_and_classes():
    stored = pickles("callables")
    assert len(stored) > 100
    for name, data in stored.items():
        assert pickle.loads(data) is pkgutil.resolve_name(name), name


def test_decorated_functions():
    found = unpickled("decorated", "object")
    assert (found(2), found.decorator_name) == (6, "named")
    assert found.decorator_doc == "A doc."
    assert unwrap(found)[1] is values.decorated()["object"].decorated_target
    assert unpickled("decorated", "accepts") is values.accepting


@pytest.mark.parametrize("name", pickles("errors"))
def test_an_error(m, name):
    found = unpickled("errors", name)
    assert type(found) is type(values.errors(m)[name])
    attributes = json.loads((FOLDER / "errors.json").read_text())[name]
    assert str(found) == attributes.pop("text")
    assert {key: getattr(found, key) for key in attributes} == attributes


def test_stand_ins_for_classes_that_were_not_imported():
    record = unpickled("results", "stand-ins")
    assert type(record) is AnonymousRecord
    assert repr(record.level) == "<gone:Level.HIGH>"
    assert repr(record.pair) == "namedtuple['gone:Pair'](a=1, b=2)"
    with pytest.warns(UserWarning, match="gone:"):
        assert extgen.load(FOLDER / "gone.safetensors") == record
    with pytest.warns(UserWarning, match="gone:"):
        assert extgen.loads(extgen.dumps(record)) == record


def test_a_pickle_needs_no_import_before_it(m):
    """Here, earlier tests have imported every module that a pickle can name."""
    code = f"""if True:
        import pickle, sys
        sys.path[:0] = {sys.path!r}
        for file in sys.argv[1:]:
            with open(file, "rb") as stream:
                for data in pickle.load(stream).values():
                    pickle.loads(data)
        """
    names = ["callables", "records", "flattened", "specs", "options", "results"]
    files = [FOLDER / f"{name}.pickles" for name in names]
    subprocess.run([sys.executable, "-c", code, *files], check=True)
