"""`jax.export`, `flax.serialization` and Orbax."""

import subprocess
import sys

import flax.serialization
import flax.struct
import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest

import extgen
from extgen import AnonymousRecord, to_framework
from tests.frameworks import zoo_samples as samples

extgen.enable("jax")


def double(tree):
    return jax.tree.map(samples.doubled, tree)


def blank(tree):
    return jax.tree.map(np.zeros_like, tree)


@pytest.fixture(scope="module")
def state(build_once):
    module = build_once("""
        class State(RecordStub):
            params: Annotated[Any, extgen.Dynamic]
            opt_state: Annotated[Any, extgen.Dynamic]
            step: Annotated[int, extgen.Dynamic]
            name: str = "run"
    """)
    params, adam = {"w": jax.numpy.arange(3.0)}, optax.adam(0.1)
    return module.State(params, adam.update(params, adam.init(params))[1], 1)


def test_export_and_flax_in_a_process_that_loads_flax_last(zoo, zoo_folder, tmp_path):
    tree = samples.tree(zoo)
    exported = jax.export.export(jax.jit(double))(tree)
    (tmp_path / "program").write_bytes(exported.serialize())
    extgen.save(tmp_path / "in.safetensors", tree)
    script = f"""if True:
        import sys, jax, extgen
        sys.path.append({str(zoo_folder)!r})
        extgen.enable("jax")
        import zoo
        program = jax.export.deserialize(bytearray(open("program", "rb").read()))
        result = program.call(extgen.load("in.safetensors"))
        from flax import serialization
        with open("out", "wb") as file:
            file.write(serialization.to_bytes(result))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    result = flax.serialization.from_bytes(blank(tree), (tmp_path / "out").read_bytes())
    assert result == samples.doubled_tree(zoo)


def test_a_flax_that_cannot_be_imported_does_no_harm(zoo_folder, tmp_path):
    (tmp_path / "flax.py").write_text("import jax\njax.no_such_name")
    script = f"""if True:
        import sys, jax, extgen
        sys.path.append({str(zoo_folder)!r})
        import zoo
        extgen.enable("jax")
        assert len(jax.tree.leaves(zoo.Dense([[1]], [2]))) == 2
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def reexported(value):
    return jax.export.deserialize(jax.export.export(jax.jit(double))(value).serialize())


def test_an_exported_program_keeps_static_values(zoo):
    bounded = zoo.Bounded(zoo.Interval(samples.vector(), samples.vector(2), False))
    value = (zoo.Settings([1]), bounded, AnonymousRecord(x=samples.vector(), n=True))
    program = reexported(value)
    assert program.call(value) == double(value)
    with pytest.raises(ValueError, match="pytree structure"):
        program.call((*value[:2], value[2].replace(n=1)))


def test_export_of_a_class_that_is_defined_again(zoo):
    for _ in range(2):
        record = type("Again", (zoo.Dense,), {"__slots__": ()})([[1]], [2])
        assert reexported(record).call(record) == record.replace(w=[[2]], b=[4])


def test_flax_stores_what_it_does_for_its_own_class(state):
    @flax.struct.dataclass
    class Twin:
        params: object
        opt_state: object
        step: int
        name: str = flax.struct.field(pytree_node=False)

    data = flax.serialization.to_bytes(Twin(**extgen.as_dict(state)))
    assert flax.serialization.to_bytes(state) == data
    restored = flax.serialization.from_bytes(blank(state), data)
    assert restored == state and restored.step == 1


def test_flax_refuses_another_structure(zoo):
    tree = samples.tree(zoo)
    data = flax.serialization.to_bytes(tree)
    with pytest.raises(ValueError, match=r"Tree at \. has arrays in .*'extra'"):
        flax.serialization.from_bytes(tree.replace(extra=samples.vector()), data)
    with pytest.raises(ValueError, match=r"at \./table has arrays in \['a'\]"):
        flax.serialization.from_bytes(tree.replace(table={"a": tree.table["a"]}), data)
    with pytest.raises(ValueError, match="not all different"):
        flax.serialization.to_bytes(AnonymousRecord(t={1: np.ones(1), "1": np.ones(1)}))


def test_orbax(zoo, state, tmp_path):
    value = {"state": state, "tree": to_framework(samples.tree(zoo), "jax")}
    abstract = jax.tree.map(ocp.utils.to_shape_dtype_struct, value)
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "1", value)
        checkpointer.wait_until_finished()
        assert checkpointer.restore(tmp_path / "1", abstract) == value
        plain = checkpointer.restore(tmp_path / "1")
    assert plain["tree"]["table"]["b"].tolist() == [5, 6, 7]
