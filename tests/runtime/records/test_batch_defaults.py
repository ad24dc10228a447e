"""In a batchable class, a default follows the batch shape."""

import pickle

import numpy as np
import pytest

import extgen
from extgen import ShapeError

OLD = """
class Step(RecordStub, batchable=True, name="defaults.Step"):
    obs: Annotated[NDArray[np.float32], Shape("d")]
"""
NEW = f"""
class Frozen(RecordStub, batchable=True, deep_freeze=True):
    x: Annotated[NDArray[np.int8], Shape(2)] = [1, 2]
{OLD}
    weight: Annotated[NDArray[np.float32], Shape()] = 1.0
    inner: Frozen = Frozen()
    maybe: Annotated[NDArray[np.str_], Shape()] | None = "none"
    open: np.ndarray = np.arange(3)
    made: Annotated[NDArray[np.int64], Shape(1)] = extgen.Factory(lambda: [7])
"""
OTHERS = """
class Quick(RecordStub, batchable=True, kw_only=True):
    weight: Annotated[NDArray[np.float32], Shape()] = 1.0
    obs: Annotated[NDArray[np.float32], Shape("d")]

class Open(RecordStub, batchable=True):
    obs: Annotated[NDArray[np.float32], Shape("d")]
    weight: np.ndarray = np.arange(3)

class Custom(Quick):
    def __init__(self, obs, weight=None):
        super().__init__(obs=obs)
        assert self.weight == 1
        if weight is not None:
            self.weight = weight

class Counted(Quick):
    number: Annotated[NDArray[np.int64], Shape()] = extgen.Factory(lambda: len(SEEN))
    pair: tuple[Annotated[NDArray[np.int8], Shape()], ...] = extgen.Factory(lambda: [1])

class Reads(Counted):
    def __init__(self, obs, number=None):
        super().__init__(obs=obs)
        SEEN.append(int(self.number))
        if number is not None:
            self.number = number

SEEN: list[int] = []
"""
OBS = np.zeros((3, 5), np.float32)


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(NEW.replace(', name="defaults.Step"', "") + OTHERS)


def test_a_batch_is_its_samples_stacked(m):
    for cls in (m.Step, m.Quick, m.Custom):
        batch = cls(obs=OBS).validate()
        assert batch == extgen.stack([cls(obs=row) for row in OBS])
        assert cls(obs=OBS[None, :0]).weight.shape == (1, 0)


def test_a_default_that_starts_with_the_batch_shape_is_still_one_samples(m):
    assert m.Open(OBS).weight.tolist() == [[0, 1, 2]] * 3


def test_the_copy_is_the_batchs_own(m):
    batch = m.Quick(obs=OBS.copy())
    extgen.assign(batch, 1, m.Quick(obs=OBS[0], weight=4))
    assert batch.weight.tolist() == [1, 4, 1]
    assert m.Quick(obs=OBS[0]).weight == 1
    assert not m.Step(OBS).inner.x.flags.writeable


def test_an_argument_is_never_repeated(m):
    for cls in (m.Step, m.Quick, m.Custom):
        sample = cls(obs=OBS[0])
        for weight in (1.0, sample.weight):
            with pytest.raises(ShapeError, match="batch shape"):
                cls(obs=OBS, weight=weight)
        for record in (sample, cls(obs=OBS[:2])):
            with pytest.raises(ShapeError, match="batch shape"):
                record.replace(obs=OBS)
    assert extgen.fields(m.Quick)[0].default == 1


def test_what_a_factory_made_for_a_custom_init_is_repeated(m):
    for obs in (OBS, OBS, OBS[0], OBS[0], OBS):
        record = m.Reads(obs).validate()
        assert record.number.shape == obs.shape[:-1]
        assert (record.number == m.SEEN[-1]).all()
    with pytest.raises(ShapeError, match="batch shape"):
        m.Reads(OBS, number=1)


def test_what_an_older_class_stored_loads(build):
    old = build(OLD, "steps").Step(OBS)
    saved, pickled = extgen.dumps(old), pickle.dumps(old)
    spec = extgen.spec_to_json(extgen.spec_of(old))
    expected = build(NEW, "steps").Step(OBS)
    assert extgen.loads(saved) == pickle.loads(pickled).validate() == expected
    assert extgen.spec_from_json(spec) == extgen.spec_of(expected)


def test_an_older_file_gives_the_batch_shape_that_like_leaves_open(m):
    saved, batch = extgen.dumps(extgen.AnonymousRecord(obs=OBS)), m.Quick(obs=OBS)
    open_size = extgen.spec_of(batch[0]).batch(None)
    for like in (open_size, extgen.unchecked(batch, weight=...)):
        assert extgen.loads(saved, like=like) == batch


def test_a_module_with_the_default_in_its_signature(build):
    """That is how release 0.1 wrote it."""
    build(OTHERS, "current")
    code = (build.folder / "current.py").read_text()
    build.write({"earlier.py": code.replace("= _rt.DEFAULT", "= _default_weight", 1)})
    assert __import__("earlier").Quick(obs=OBS).weight.tolist() == [1, 1, 1]
