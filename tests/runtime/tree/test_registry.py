"""Names of classes, and third-party classes as fields."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import extgen
from extgen import ArraySpec, FieldTypeError, register_composite, registry
from tests.sparse_composite import register_csr
from tests.stored_samples import parts_of


def _named(name):
    return f"""
        class T(RecordStub, name="{name}"):
            n: int

        class Child(T):
            pass
        """


def test_names(build):
    m = build(_named("registry.Given"))

    class ByHand(m.T):
        pass

    assert registry.name_of(m.T) == registry.name_of(ByHand) == "registry.Given"
    assert registry.lookup("registry.Given") is m.T
    assert registry.name_of(m.Child) == f"{m.__name__}.Child"
    assert registry.lookup(f"{m.__name__}.Child") is m.Child
    with pytest.raises(ValueError, match=r"did you mean 'registry\.Given'"):
        registry.lookup("registry.given")


def test_what_has_no_name():
    with pytest.raises(ValueError, match="import its module first"):
        registry.lookup("qqqqqqqqqqqq")
    with pytest.raises(ValueError, match="dict is not registered"):
        registry.name_of(dict)
    with pytest.raises(TypeError, match="is a str"):
        registry.lookup(3)
    with pytest.raises(TypeError, match="takes a class"):
        registry.name_of("T")


def test_a_class_from_another_file_cannot_take_a_name(build):
    first = build(_named("registry.Taken"))
    with pytest.raises(
        ValueError, match=r"'registry\.Taken' belongs to .*another `name=`"
    ):
        build(_named("registry.Taken"))
    assert registry.lookup("registry.Taken") is first.T


def test_the_same_file_replaces_its_class(build, caplog):
    m = build(_named("registry.Again"))
    saved = extgen.dumps(m.T(1))
    again = runpy.run_path(m.__file__, run_name="__mp_main__")
    assert type(extgen.loads(saved)) is registry.lookup("registry.Again") is again["T"]
    assert registry.name_of(again["Child"]) == "__main__.Child"
    assert "defined again" in caplog.text
    assert type(extgen.loads(saved, m.T)) is m.T


def test_a_notebook_replaces_its_class_quietly(build, caplog):
    text = Path(build(_named("registry.First")).__file__).read_text()
    cells = [{"__name__": "a_notebook"}, {"__name__": "a_notebook"}]
    for namespace in cells:
        exec(text.replace("registry.First", "registry.Cell"), namespace)
    assert registry.lookup("registry.Cell") is cells[1]["T"]
    assert caplog.text == ""


def test_a_sparse_array_as_a_field(build):
    register_csr()
    m = build("""
        from scipy.sparse import csr_array

        class Graph(RecordStub):
            edges: csr_array
            labels: NDArray[np.int64]
        """)
    dense = np.array([[0, 2.0], [3, 4]])
    graph = m.Graph(csr_array(dense), [0, 1])
    assert [leaf.shape for leaf in extgen.nest.flatten(graph)] == [(3,)] * 3 + [(2,)]
    spec = extgen.spec_of(graph)
    assert spec.edges.component_specs[0] == ArraySpec([3], np.float64)
    assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec
    data = extgen.dumps(graph)
    assert set(parts_of(data)[0]) == {"edges.0", "edges.1", "edges.2", "labels"}
    assert extgen.loads(data) == graph == extgen.unpack(extgen.pack(graph))
    assert np.array_equal(extgen.loads(data).edges.toarray(), dense)
    assert extgen.loads(extgen.dumps(graph.edges), csr_array).nnz == 3
    with pytest.raises(FieldTypeError, match="expected Graph, got the composite"):
        extgen.loads(extgen.dumps(graph.edges), m.Graph)


def test_bad_registrations():
    class Mine:
        pass

    class Other:
        pass

    functions = (lambda value: ([], None), lambda static, leaves: Mine())
    for _ in range(2):
        register_composite(Mine, *functions, name="registry.Mine")
    assert registry.name_of(Mine) == "registry.Mine"
    for cls, name, error, message in [
        (Mine, "registry.Second", ValueError, "already registered"),
        (Other, "registry.Mine", ValueError, "belongs to"),
        (Other, "registry.Other\n", ValueError, "is not a name"),
        (Other, 3, TypeError, "must be a str"),
        (Other(), "registry.Other", TypeError, "takes a class"),
        (dict, "registry.Other", TypeError, "handles dict itself"),
        (np.ndarray, "registry.Other", TypeError, "handles ndarray itself"),
        (extgen.Shape, "registry.Other", TypeError, "handles Shape itself"),
        (extgen.AnonymousRecord, "registry.Other", TypeError, "itself"),
    ]:
        with pytest.raises(error, match=message):
            register_composite(cls, *functions, name=name)
    with pytest.raises(TypeError, match="must be functions"):
        register_composite(Other, None, None, name="registry.Other")
    with pytest.raises(ValueError, match="not registered"):
        registry.name_of(Other)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([np.ones(1), np.ones(1), np.ones(1)], r"must return \(leaves, static\)"),
        ((np.ones((2, 2)), None), r"must return \(leaves, static\)"),
        (([np.ones(1)], [2, 2]), "static part is not hashable"),
    ],
)
def test_a_faulty_flatten_is_named(result, message):
    class Faulty:
        pass

    register_composite(
        Faulty, lambda _: result, lambda *_: None, name="registry.Faulty"
    )
    with pytest.raises(TypeError, match=f"Faulty.*{message}"):
        extgen.dumps(Faulty())
