"""`PerSample` fields follow their samples everywhere."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError, nest
from tests.per_sample_samples import PARTED, assert_holds, shots
from tests.per_sample_samples import m as m

ODD = [[1, 2], (3, 4), {"k": np.arange(2)}, np.eye(2), None, float("nan"), "", []]


def test_a_sample_gives_the_value_and_a_batch_a_read_only_array(m):
    sample = m.Shot([1], "a.png", (3, 4))
    assert (sample.file, sample.size) == ("a.png", (3, 4))
    assert repr(sample).endswith("file='a.png', size=(3, 4))")
    assert extgen.as_dict(sample)["size"] == (3, 4)
    batch = shots(m)
    assert (batch.file.dtype, batch.size.shape) == (object, (3,))
    assert (batch[1].file, batch[-1].size) == ("b", (99, 1))
    assert "array(['a', 'b', 'c'], dtype=object)" in repr(batch)
    assert len(nest.flatten(batch)) == 1
    with pytest.raises(ValueError, match="read-only"):
        batch.file[0] = "z"


@pytest.mark.parametrize(
    ("way", "names"),
    [
        (lambda b: b[::-2], ["d", "b"]),
        (lambda b: b[[3, 3, 0]], ["d", "d", "a"]),
        (lambda b: b[np.array([2, 1])], ["c", "b"]),
        (lambda b: b[b.file != "b"], ["a", "c", "d"]),
        (lambda b: b[None, :2], [["a", "b"]]),
        (lambda b: extgen.stack(list(b)[::-1]), list("dcba")),
        (lambda b: extgen.stack([b[0], b[0]]), ["a", "a"]),
        (lambda b: extgen.stack([b[:1], b[:1]]), [["a"], ["a"]]),
        (lambda b: extgen.stack([b[:2], b[2:]], 1), [["a", "c"], ["b", "d"]]),
        (lambda b: extgen.concat([b[3:], b[:0], b[:1]]), ["d", "a"]),
        (lambda b: extgen.unstack(extgen.reshape(b, (2, 2)))[1], ["c", "d"]),
        (lambda b: extgen.pad_stack([b[2], b[0]])[0], ["c", "a"]),
    ],
)
def test_values_follow_their_samples(m, way, names):
    assert_holds(way(shots(m, "abcd")), names)


SAME = {
    "constructor": lambda r: type(r)(**extgen.as_dict(r)),
    "replace": lambda r: r.replace(x=r.x + 0).validate(),
    "map": lambda r: nest.map_structure(lambda x: x, r),
    "by levels": lambda r: nest.map_structure(lambda a, b: a, r, r, is_leaf=callable),
    "pickle": lambda r: pickle.loads(pickle.dumps(r)),
    "deepcopy": copy.deepcopy,
    "load": lambda r: extgen.loads(extgen.dumps(r)),
    "load like": lambda r: extgen.loads(
        extgen.dumps(r), like=extgen.zeros(type(r), r.batch_shape)
    ),
    "pack": lambda r: extgen.unpack(extgen.pack(r)),
    "saved pack": lambda r: extgen.unpack(extgen.loads(extgen.dumps(extgen.pack(r)))),
    "reinterpret": lambda r: extgen.reinterpret(r, type(r)),
    "anonymous": lambda r: extgen.reinterpret(
        extgen.loads(extgen.dumps(r), extgen.AnonymousRecord), type(r)
    ),
    "components": lambda r: pickle.loads(
        pickle.dumps(extgen.spec_of(r))
    ).from_components(r.flatten()[0]),
    "unchecked": lambda r: extgen.unchecked(r, note=r.note),
    "stack": lambda r: extgen.stack([r, r])[1],
}


@pytest.mark.parametrize("way", SAME.values(), ids=SAME)
@pytest.mark.parametrize("name", ["Noted", "Frozen"])
def test_any_value_stays_whole(m, way, name):
    batch = getattr(m, name)(np.arange(8), ODD)
    for record in (batch, extgen.reshape(batch, (2, 4)), batch[:0], *batch):
        again = way(record)
        assert again == record and repr(again) == repr(record)
    assert all(row.note is value for row, value in zip(batch, ODD, strict=True))


def test_equality_is_exact_and_by_content(m):
    values = [1, 1.0, True, [1], (1,), np.ones(2), np.ones(3), np.ones(2, int), "1"]
    for i, a in enumerate(values):
        for j, b in enumerate(copy.deepcopy(values)):
            assert (m.Noted(0, a) == m.Noted(0, b)) == (i == j)
    assert len({m.Frozen(0, [1]), m.Frozen(0, [1]), m.Frozen(0, [2])}) == 2


def test_a_default_holds_for_every_sample(m):
    batch = m.Shot(np.ones((2, 1)), ["a", "b"])
    assert batch.size.tolist() == [(0, 0), (0, 0)]
    assert extgen.fields(m.Shot)[2].default == (0, 0)
    first = m.Noted(0).note
    assert m.Noted([0, 0, 0]).note.tolist() == [first + 1, first + 2, first + 3]
    custom = m.Custom([1, 2], ["a", "b"])
    assert custom.file.tolist() == ["a.png", "b.png"]
    extgen.assign(custom, 0, custom[1].replace(size=(1, 2)))
    assert custom.size.tolist() == [(1, 2), (0, 0)]


def test_a_batch_takes_arrays_and_ranges_as_python_values(m):
    for given in (np.array([4, 5]), range(4, 6)):
        assert [(type(v), v) for v in m.Noted([0, 0], given).note] == [
            (int, 4),
            (int, 5),
        ]


@pytest.mark.parametrize(
    ("files", "error", "text"),
    [
        ("ab", FieldTypeError, "takes a list with a value for each sample"),
        (["a"], ShapeError, r"batch shape \(2,\), got 1 along axis 0"),
        (np.array([["a", "b"]], object), ShapeError, r"array of shape \(1, 2\)"),
    ],
)
def test_a_batch_needs_a_value_for_each_sample(m, files, error, text):
    with pytest.raises(error, match=f"Shot.file: .*{text}"):
        m.Shot(np.ones((2, 1)), files)


def test_assign_writes_through_views_and_leaves_static_parts_alone(m):
    buffer = shots(m, "abcd")
    mapped, static = nest.map_structure(lambda x: x, buffer), buffer.flatten()[1]
    extgen.assign(buffer[1:], [0, 2], shots(m, "xy"))
    extgen.assign(buffer, 2, shots(m, "z")[0])
    assert_holds(buffer, list("axzy"))
    assert_holds(mapped, list("axzy"))  # which has the very same arrays
    assert static == shots(m, "abcd").flatten()[1] != buffer.flatten()[1]
    extgen.assign(buffer, np.s_[1:], buffer[:-1])
    assert_holds(buffer, list("aaxz"))
    extgen.assign(buffer, [0, 1], buffer[3])
    assert_holds(buffer, list("zzxz"))


def test_a_row_of_a_long_buffer_copies_no_other(m):
    buffer, sample = extgen.zeros(m.Shot, 200_000, n=2), shots(m)[0]
    tracemalloc.start()
    extgen.assign(buffer, 7, sample)
    row, peak = buffer[7], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row == sample and peak < 400_000
    assert (buffer[8].file, buffer[8].size) == (None, (0, 0))


def test_nested_records_carry_their_values(m):
    a, b = shots(m, "a")[0], shots(m, "b")[0]
    clips = [
        m.Clip(shots(m, "cd"), [a], {"k": b}),
        m.Clip(shots(m, "e"), [b], {"k": a}),
    ]
    batch, lengths = extgen.pad_stack(clips)
    assert batch.shots.file.tolist() == [["c", "d"], ["e", None]]
    assert_holds(batch.covers[0], ["a", "b"])
    assert_holds(batch.info["k"], ["b", "a"])
    assert batch[0] == clips[0] and lengths["t"].tolist() == [2, 1]
    assert extgen.loads(extgen.dumps(batch)) == batch
    buffer = extgen.zeros(extgen.spec_of(clips[0]), 3)
    extgen.assign(buffer, 1, clips[0])
    assert buffer.shots.file.tolist() == [[None, None], ["c", "d"], [None, None]]


@pytest.mark.parametrize(
    "use",
    [
        lambda r: r[0],
        lambda r: extgen.stack([r]),
        extgen.dumps,
        lambda r: r.validate(),
        lambda r: r.file,
        extgen.as_dict,
    ],
)
def test_values_that_replace_left_behind_are_refused(m, use):
    cut = shots(m).replace(x=shots(m).x[1:])
    with pytest.raises(ShapeError, match=r"\.file: its values have the shape \(3,\)"):
        use(cut)
    use(cut.replace(file=["b", "c"], size=[(98, 1), (99, 1)]))


def test_one_value_holds_for_all_samples_that_a_map_makes(m):
    batch = nest.map_structure(lambda x: np.stack([x, x]), shots(m)[0])
    for each in (batch, batch[::-1], extgen.loads(extgen.dumps(batch))):
        assert_holds(each, ["a", "a"])


def test_specs_that_differ_in_values_are_compatible(m):
    spec, other = extgen.spec_of(shots(m)), shots(m, "xyz")
    assert spec.is_compatible_with(other) and spec != extgen.spec_of(other)
    assert not spec.is_compatible_with(shots(m, "xy"))
    row = extgen.spec_of(other[0])
    assert row.file == "x" and row.batch(None).is_compatible_with(shots(m))
    for each in (spec, row, row.batch(None)):
        assert extgen.spec_from_json(extgen.spec_to_json(each)) == each
        assert m.Shot.Spec(**extgen.as_dict(each)) == each


@pytest.mark.parametrize(
    ("options", "field", "text"),
    [
        ("", "PerSample[str]", "is not batchable"),
        (", batchable=True", "PerSample[str] | None", "not a part of its type"),
        (", batchable=True", "tuple[PerSample[str], ...]", "not a part of its type"),
        (", batchable=True", "PerSample", "does not say what it holds"),
        (", batchable=True", "PerSample[list[int]] = []", "share the mutable default"),
        (", batchable=True", "Annotated[PerSample[str], Static]", "cannot go with"),
    ],
)
def test_a_misplaced_declaration_is_a_build_error(build, options, field, text):
    stub = f"""
    from typing import Annotated
    import numpy as np
    from extgen import PerSample, RecordStub, Shape, Static
    class A(RecordStub{options}):
        x: Annotated[np.ndarray, Shape()]
        y: {field}
    """
    [error] = build.errors({"a_stub.py": stub})
    assert text in error.message


def test_an_older_batch_gains_a_field_with_a_default(build):
    stub = """
        from typing import Annotated
        import numpy as np
        from extgen import PerSample, RecordStub, Shape

        class Row(RecordStub, batchable=True):
            x: Annotated[np.ndarray, Shape()]
    """
    old = build(stub, "gaining").Row([1, 2])
    pickled, saved = pickle.dumps(old), extgen.dumps(old)
    Row = build(stub + "        file: PerSample[str] = 'none'", "gaining").Row
    fresh = Row([1, 2])
    assert pickle.loads(pickled) == fresh
    assert extgen.loads(saved, like=fresh) == fresh
    assert extgen.unchecked(Row, x=1).file == "none"


def parted(m):
    return nest.map_structure(lambda x: x[::-1].copy(), shots(m))


@pytest.mark.parametrize(
    "move",
    [
        lambda b: b[0],
        lambda b: b[[2, 0]],
        lambda b: extgen.reshape(b, (1, 3)),
        lambda b: extgen.unstack(b)[1],
        lambda b: extgen.stack([b, b]),
        lambda b: extgen.concat([b, b]),
        lambda b: extgen.pad_stack([b, b])[0],
        lambda b: extgen.where([True, False, True], b, b),
        lambda b: extgen.set_at(b, 0, b[1]),
        lambda b: extgen.select_along(b, "n", [0]),
    ],
)
def test_lost_values_stay_lost_while_rows_move(m, move):
    expected, moved = move(shots(m, "cba")), move(parted(m))
    assert moved.x.tolist() == expected.x.tolist()
    with pytest.raises(ShapeError, match=PARTED):
        _ = moved.file


@pytest.mark.parametrize(
    "mix",
    [
        lambda a, b: extgen.stack([a, b]),
        lambda a, b: extgen.concat([a, b]),
        lambda a, b: extgen.where(True, a, b),
        lambda a, b: extgen.set_at(a, 0, b[0]),
        lambda a, b: extgen.assign(a, 0, b[0]),
    ],
)
def test_lost_values_mix_with_no_others(m, mix):
    kept, lost = shots(m), parted(m)
    extgen.assign(kept, 0, kept[0])
    for pair in ((kept, lost), (lost, kept)):
        with pytest.raises(ShapeError, match=PARTED):
            mix(*pair)
    assert_holds(kept, list("abc"))
    assert_holds(lost.replace(file=kept.file[::-1], size=kept.size[::-1]), list("cba"))
