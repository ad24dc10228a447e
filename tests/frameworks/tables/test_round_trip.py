"""What goes into a table comes out the same."""

import enum
import pickle

import numpy as np
import pyarrow as pa
import pytest

import extgen
from extgen import AnonymousRecord
from extgen.runtime.tree import registry
from extgen.tables import Dataset, Writer, from_arrow, to_arrow
from tests import stored_samples as stored
from tests.stored_samples import assert_identical


def test_columns_have_the_declared_types(samples):
    schema = to_arrow(samples).schema
    assert schema.names == ["boxes", "labels", "file"]
    boxes = pa.list_(pa.list_(pa.float32(), 4))
    assert schema.types == [boxes, pa.list_(pa.int64()), pa.string()]


def test_declared_fields(riches, write, format):
    dataset = Dataset(write(riches, format, shard_bytes=100))
    assert_identical(list(dataset), riches)
    assert len(dataset.shards) > 2
    dataset.verify()


def test_hidden_sizes_follow_their_rows(m, riches):
    table = to_arrow(riches)
    assert list(from_arrow(table.slice(2), m.Rich)) == riches[2:]
    assert list(from_arrow(table.take([3, 1, 0]))) == [riches[n] for n in (3, 1, 0)]


@pytest.mark.parametrize("together", [False, True])
def test_every_dtype(m, write, format, together):
    arrays = stored.ARRAYS | {"empty text": np.zeros(0, "U1")}  # no width is stored
    records = [m.Open(array) for array in arrays.values()]
    records += [
        m.Open(np.array("NaT", "M8[s]")),
        m.Open(np.array([3], "M8[s]")),
        m.Open(),
    ]
    if together:
        found = list(Dataset(write(records, format)))
    else:
        found = [Dataset(write([each], format, f"{id(each)}"))[0] for each in records]
    assert_identical(found, records)


def test_every_static_value(m, write, format):
    values = [*stored.STATICS, *stored.NUMPY_SCALARS, *stored.NEWER_STATICS]
    records = [m.Open(static=value) for value in values]
    assert_identical(list(Dataset(write(records, format))), records)


def test_trees_and_records(m, samples, write, format):
    tree = {"a": [1, np.ones((0, 2))], "b": (None, 2.5), "c": {3: "x"}, "d": {}}
    tree["e"] = stored.NEWER_CONTAINERS
    inner = [samples[1], AnonymousRecord(x=np.ones(2)), extgen.pack(samples[2]), None]
    records = [m.Open(record=each, tree=tree) for each in inner]
    found = Dataset(write([each.replace(cache=5) for each in records], format))
    assert [each.record for each in found] == inner
    assert_identical([(each.tree, each.cache) for each in found], [(tree, 0)] * 4)


def test_a_key_with_a_slash_keeps_its_hidden_size(m, write, format):
    record = m.Open(tree={"a/b": np.ones((0, 2)), "a": {"b": np.ones((0, 3))}})
    tree = Dataset(write([record], format))[0].tree
    assert (tree["a/b"].shape, tree["a"]["b"].shape) == ((0, 2), (0, 3))


def test_a_class_that_holds_itself_and_a_batch(m, write, format):
    steps = m.Step(np.ones((2, 3)), [True, False], ["a", (1, 2)])
    records = [m.Node([], None), m.Node([], steps, [m.Node([], steps)], [1, 2, 3])]
    assert list(Dataset(write(records, format))) == records


def test_a_late_type_widens_the_layout(m, write):
    records = [m.Step([1], True, None if i < 2100 else str(i)) for i in range(2110)]
    assert list(Dataset(write(records))) == records


def test_without_the_class(samples, write):
    row = Dataset(write(samples), AnonymousRecord)[4]
    assert row == extgen.loads(extgen.dumps(samples[4]), AnonymousRecord)
    assert from_arrow(to_arrow([row]))[0] == samples[4]


def test_a_changed_class(m, samples, write):
    folder = write(samples)
    with pytest.raises(ValueError, match=r"no field 'boxes'; pass ignore_extra=True"):
        Dataset(folder, m.Changed)
    assert Dataset(folder, m.Changed, ignore_extra=True)[2] == m.Changed(
        "é2.png", [2, 2]
    )


def test_a_changed_class_drops_no_entry_that_is_none(m):
    table = to_arrow([m.Open(tree={"a": None, "b": 1})]).select(["tree"])
    with pytest.raises(extgen.FieldTypeError, match=r"tree\['a'\] in row 0 .* null"):
        from_arrow(table, m.Counts)[0]
    assert from_arrow(table.replace_schema_metadata(), m.Counts)[0].tree == {"b": 1}


def test_it_is_a_sequence_of_views(m, samples, write):
    dataset = Dataset(write(samples, shard_bytes=300), m.Sample)
    assert (dataset[-1], dataset[np.int8(3)]) == (samples[-1], samples[3])
    assert not dataset[1].boxes.flags.writeable
    assert np.shares_memory(dataset[1].boxes, dataset[1].boxes)
    for part in (slice(None), slice(3, 25, 4), slice(None, 2, -3), slice(5, 5)):
        copy = pickle.loads(pickle.dumps(dataset[part]))
        assert (
            list(copy) == [r for shard in copy.shards for r in shard] == samples[part]
        )
    assert b".png" not in pickle.dumps(dataset)
    assert list(Dataset(dataset.shards[0])) == list(dataset.shards[0])
    with pytest.raises(IndexError, match="row 30 is out of range"):
        dataset[30]


@pytest.mark.parametrize("shard_bytes", [100, 10_000])
@pytest.mark.parametrize(
    "index", [[7, 0, -1, 7], [], [[1, 2], [19, 4]], np.arange(20) % 3 == 0]
)
def test_take_is_an_index_into_the_batch(m, write, format, shard_bytes, index):
    batch = extgen.stack([m.Step([i, -i], i > 4, f"{i}.png") for i in range(20)])
    dataset = Dataset(write(batch, format, shard_bytes=shard_bytes))
    index = np.asarray(index, getattr(index, "dtype", int))
    assert dataset.take(index) == batch[index]
    assert dataset[::-1].take(index) == batch[::-1][index]


@pytest.mark.parametrize("shard_bytes", [1, 1000])
@pytest.mark.parametrize("dtypes", ["U1 S1", "i8 i4", "f4 f8", "M8[s] M8[D]"])
def test_take_changes_no_dtype(m, write, shard_bytes, dtypes):
    rows = [m.Flat([[1.0, 2.0]], np.ones((), dtype)) for dtype in dtypes.split()]
    dataset = Dataset(write(rows, shard_bytes=shard_bytes))
    with pytest.raises(extgen.FieldTypeError, match="never changes a dtype"):
        dataset.take([0, 1])
    assert dataset.take([1, 1]) == extgen.stack([rows[1]] * 2)


def test_take_refuses_what_stack_does(m, write):
    rows = [m.Step([1], True), m.Step([1, 2], True), m.Step([1], True, env="pong")]
    dataset = Dataset(write(rows))
    assert dataset.take([2, 2]).env == "pong"
    with pytest.raises(extgen.ShapeError, match="pad_stack"):
        dataset.take([0, 1])
    with pytest.raises(ValueError, match="'pole' in record 0 but 'pong'"):
        dataset.take([0, 2])
    with pytest.raises(IndexError):
        dataset.take([-4])


@pytest.mark.parametrize("dtype", [bool, complex, str])
def test_a_batch_is_written_as_its_rows_would_be(m, write, format, dtype):
    numbers = np.arange(300)
    batch = m.Flat(
        np.arange(1800.0).reshape(3, 300, 2).swapaxes(0, 1), numbers.astype(dtype)
    )
    assert to_arrow(batch).equals(to_arrow(list(batch)), check_metadata=True)
    whole = Dataset(write(batch, format, shard_bytes=7000))
    by_row = Dataset(write(list(batch), format, "rows", shard_bytes=7000))
    assert whole.take(numbers) == batch
    assert [*map(len, whole.shards)] == [*map(len, by_row.shards)]
    assert len(to_arrow(batch[:0])) == 0


@pytest.fixture
def pets(build):
    build("class Pet(RecordStub):\n    age: int", "pet")
    build.write({"species.py": "from pet import Pet\nclass Cat(Pet): ..."})
    return build("""
        from pet import Pet
        from species import Cat

        class Home(RecordStub):
            pet: Pet
            litter: tuple[Pet, ...]
            declared: Cat
            tree: Annotated[Any, extgen.Dynamic]
        """)


def test_a_hand_written_subclass_in_a_field_comes_back_as_itself(pets, write, format):
    cat, pet = pets.Cat(1), pets.Pet(2)
    homes = [pets.Home(x, (cat, pet), cat, {"a": cat}) for x in (pet, cat)]
    found = list(Dataset(write(homes, format), pets.Home))
    assert found == homes
    assert [type(home.pet) for home in found] == [pets.Pet, pets.Cat]
    assert type(found[0].litter[0]) is type(found[0].tree["a"]) is pets.Cat
    assert pa.types.is_struct(to_arrow(homes).schema.field("declared").type)


def test_a_row_of_a_hand_written_subclass_needs_its_own_table(pets, tmp_path):
    with pytest.raises(extgen.FieldTypeError, match="subclass Cat; write a table for"):
        to_arrow([pets.Pet(1), pets.Cat(2)])
    with Writer(tmp_path / "cats", pets.Cat) as writer:
        writer.append(pets.Cat(2))
    assert type(Dataset(tmp_path / "cats", pets.Cat)[0]) is pets.Cat


def test_an_unknown_class_warns(build, write):
    module = build("class Gone(RecordStub):\n    x: int")
    folder = write([module.Gone(1)])
    del registry._entries[registry.name_of(module.Gone)]
    with pytest.warns(UserWarning, match="no imported class") as caught:
        assert type(Dataset(folder)[0]) is AnonymousRecord
    assert caught[0].filename == __file__


def test_a_nested_batch_is_written_by_columns(build, write, format, monkeypatch):
    module = build("""
        class Inner(RecordStub, batchable=True):
            x: Annotated[NDArray[np.int8], Shape("d", 2)]
            name: str = "a"

        class Outer(RecordStub, batchable=True):
            inner: Inner
            absent: Inner | None
            tree: Annotated[Any, extgen.Dynamic]
        """)
    x = np.arange(600).astype("i1").reshape(100, 3, 2)
    batch = module.Outer(module.Inner(x), None, {"a": x[:, 0], "b": {"c": x[:, 1, 1]}})
    by_row = to_arrow(list(batch))
    monkeypatch.setattr(module.Outer, "__iter__", lambda self: iter([][: len(self)]))
    assert to_arrow(batch).equals(by_row, check_metadata=True)
    assert Dataset(write(batch, format)).take(range(100)) == batch


def test_each_row_is_judged_whatever_came_before(m, write):
    class Key(enum.StrEnum):
        A = "a"

    trees = [{"a": 1, "b": 2}, {"b": 3, "a": 4}, {"a": 2**70, "b": "\udcff"}]
    statics = [(1, 2), (), (np.float32(1), 2**70)]
    arrays = [np.array(1, "M8[s]"), np.array("NaT", "M8[s]"), None]
    records = [
        m.Open(array, static, tree=tree)
        for array, static, tree in zip(arrays, statics, trees, strict=True)
    ]
    found = Dataset(write(records * 2))
    assert [row.tree for row in found] == trees * 2
    assert_identical([row.static for row in found], statics * 2)
    assert_identical([row.array for row in found], arrays * 2)
    with pytest.raises(ValueError, match="one structure"):
        to_arrow([m.Open(tree={"a": 1}), m.Open(tree={Key.A: 1})])
    with pytest.raises(extgen.FieldTypeError, match=r"record 1.*the fields \['x'\]"):
        to_arrow([AnonymousRecord(x=1), AnonymousRecord(y=1)])


@pytest.mark.parametrize("dtype", [float, complex])
def test_a_batch_is_no_row(m, tmp_path, dtype):
    batch = m.Flat(np.ones((3, 1, 2)), np.ones(3, dtype))
    with Writer(tmp_path, m.Flat) as writer:
        for _ in range(2):
            with pytest.raises(extgen.ShapeError, match="pass a batch to `extend`"):
                writer.append(batch)
            writer.append(batch[0])
    assert [*Dataset(tmp_path)] == [batch[0]] * 2
