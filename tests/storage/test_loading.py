"""Files outlive changes to their classes, and processes that lack them."""

import subprocess
import sys
import textwrap
import types

import numpy as np
import pytest
from scipy.sparse import csr_array

import extgen
from extgen import (
    AnonymousRecord,
    FieldTypeError,
    Packed,
    ShapeError,
    dumps,
    load,
    loads,
    save,
)
from tests.sparse_composite import register_csr
from tests.stored_samples import assert_identical, forged

pytestmark = pytest.mark.filterwarnings("error")

OLD = textwrap.dedent("""
    class Mode(enum.Enum):
        A = 1
        B = 2

    class Part(RecordStub):
        w: NDArray[np.float32]

    class Model(RecordStub):
        first: NDArray[np.int32]
        second: NDArray[np.int32]
        parts: Mapping[str, tuple[Part, ...]] | None
        mode: Mode = Mode.A
    """)


def _record(name, bases=(), **fields):
    return ["record", name, list(bases), [list(pair) for pair in fields.items()]]


@pytest.fixture
def old_file(build):
    old = build(OLD)
    return dumps(old.Model([1], [300], {"k": [old.Part([1.5])]}, old.Mode.B))


def test_reordered_renamed_moved_widened_and_added(build, old_file):
    new = build("""
        class Speed(enum.Enum):
            SLOW = 10
            B = 10
            A = 20

        class Piece(RecordStub):
            weight: Annotated[NDArray[np.float64], Renamed("older", "w")]
            bias: float = 0.5

        class Net(RecordStub):
            mode: Speed
            parts: Mapping[str, tuple[Piece, ...]] | None
            second: NDArray[np.int64]
            first: NDArray[np.int32]
            added: NDArray[np.int8] = np.array([7], np.int8)
        """)
    expected = new.Net(new.Speed.SLOW, {"k": [new.Piece([1.5])]}, [300], [1])
    assert_identical(loads(old_file, new.Net), expected)


def test_saved_static_values_win_over_defaults(old_file):
    assert loads(old_file).mode.name == "B"


def test_a_field_that_is_gone(build, old_file):
    new = build(OLD.replace("w: NDArray[np.float32]", "v: int = 1"))
    message = r"Model.parts\['k'\]\[0\]: Part has no field 'w'; pass ignore_extra"
    with pytest.raises(ValueError, match=message):
        loads(old_file, new.Model)
    assert loads(old_file, new.Model, ignore_extra=True).parts == {"k": (new.Part(),)}


@pytest.mark.parametrize(
    ("before", "after", "error", "message"),
    [
        (
            "first:",
            "zero: int\n    first:",
            ValueError,
            "no value for the field 'zero'",
        ),
        (
            "second: NDArray[np.int32]",
            "second: NDArray[np.int8]",
            FieldTypeError,
            "300",
        ),
        ("    B = 2\n", "", ValueError, "Model.mode: Mode has no member 'B'"),
        (
            "w: NDArray[np.float32]",
            "w: Annotated[NDArray[np.float32], Shape(2)]",
            ShapeError,
            r"^Model.parts\['k'\]\[0\].w: expected shape \(2,\)",
        ),
        ("tuple[Part, ...]", "tuple[Mode, ...]", FieldTypeError, "expected Mode, got"),
    ],
)
def test_a_mismatch_names_its_place(build, old_file, before, after, error, message):
    with pytest.raises(error, match=message):
        loads(old_file, build(OLD.replace(before, after)).Model)


def test_a_current_name_wins_over_an_old_one(build):
    m = build("""
        class T(RecordStub):
            new: Annotated[int, Renamed("old")]
        """)
    both = dumps(AnonymousRecord(old=1, new=2))
    with pytest.raises(ValueError, match="'old' comes under two names"):
        loads(both, m.T)
    assert loads(both, m.T, ignore_extra=True).new == 2


def test_loading_validates_once_and_skips_a_custom_init(build):
    m = build("""
        CALLS = []

        class T(RecordStub):
            n: int

            def __init__(self, half: int) -> None:
                self.n = 2 * half

            def __validate__(self) -> None:
                CALLS.append(self.n)
                if self.n < 0:
                    raise KeyError("negative")
        """)
    assert loads(dumps(m.T(2))).n == 4
    assert m.CALLS == [4, 4]
    with pytest.raises(KeyError, match="negative") as caught:
        loads(forged(["list", [_record(extgen.registry.name_of(m.T), n=-1)]]))
    assert caught.value.__notes__ == ["while building value[0]"]


PETS = """
    class Cat(RecordStub):
        age: int

    class Dog(RecordStub):
        age: int

    class Fish(RecordStub):
        fins: int

    class Home(RecordStub):
        pet: Cat | Dog | Fish

    class Basket(RecordStub):
        pet: Cat
    """


def test_a_union_member_goes_by_name_and_then_by_fields(build):
    m = build(PETS)

    def pet_from(record):
        return loads(forged(_record("gone.Home", pet=record)), m.Home).pet

    assert loads(dumps(m.Home(m.Dog(1)))).pet == m.Dog(1)
    assert pet_from(_record("gone.Dog", age=1)) == m.Dog(1)
    assert pet_from(_record("gone.Carp", fins=2)) == m.Fish(2)
    with pytest.raises(FieldTypeError, match=r"Cat or Dog.*neither its name nor"):
        pet_from(_record("gone.Pony", age=1))


def test_another_known_class_is_not_taken_for_the_declared_one(build):
    m = build(PETS)
    name_of = extgen.registry.name_of
    file = forged(_record(name_of(m.Basket), pet=_record(name_of(m.Dog), age=1)))
    with pytest.raises(
        FieldTypeError, match=r"Basket.pet: expected Cat.*another class"
    ):
        loads(file)
    assert loads(file, m.Basket).pet == m.Cat(1)


def test_a_subclass_that_is_not_imported_is_not_taken_for_its_base(build):
    m = build(PETS)
    kitten = _record("gone.Kitten", [extgen.registry.name_of(m.Cat)], age=1)
    file = forged(_record(None, pet=kitten))
    with pytest.raises(FieldTypeError, match="a subclass; import its module first"):
        loads(file, m.Basket)
    assert loads(file, m.Basket, ignore_extra=True).pet == m.Cat(1)


def test_a_hand_written_subclass(build):
    m = build(PETS)

    class Tabby(m.Cat):
        pass

    with pytest.warns(UserWarning, match="no imported class .*Tabby"):
        assert type(loads(dumps(Tabby(1)))) is extgen.AnonymousRecord
    assert type(loads(dumps(Tabby(1)), Tabby)) is Tabby


def test_cls_needs_one_record(build):
    m = build(PETS)
    with pytest.raises(FieldTypeError, match="one Cat, but the saved value is a list"):
        loads(dumps([m.Cat(1)]), m.Cat)
    assert loads(dumps(m.Cat(1)), extgen.Record) == m.Cat(1)


def test_packed_records(build):
    m = build(PETS)
    packed = extgen.pack(m.Cat(1))
    assert loads(dumps(packed)) == loads(dumps(m.Cat(1)), Packed) == packed
    assert loads(dumps(packed), m.Cat) == m.Cat(1)
    assert loads(dumps(AnonymousRecord(pet=packed)), m.Basket).pet == m.Cat(1)


def test_mapped_records_share_the_file(build, tmp_path):
    m = build(OLD)
    save(tmp_path / "f", m.Part([1, 2]))
    mapped = load(tmp_path / "f", m.Part, mmap=True)
    with open(tmp_path / "f", "r+b") as file:
        file.seek(-4, 2)
        file.write(np.float32(9).tobytes())
    assert mapped.w.tolist() == [1, 9]
    with pytest.raises(ValueError, match="WRITEABLE"):
        mapped.w.flags.writeable = True


def test_an_unknown_class_warns_once_at_the_caller():
    file = forged(["list", [_record("gone.A", n=1), _record("gone.A", n=2)]])
    with pytest.warns(UserWarning, match=r"the name 'gone\.A', so") as caught:
        first, _ = loads(file)
    assert [warning.filename for warning in caught] == [__file__]
    assert repr(first) == "AnonymousRecord['gone.A'](n=1)"


def test_a_file_cannot_import_or_call_anything(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    lazy = types.ModuleType("lazy")
    lazy.__getattr__ = lambda name: pytest.fail(f"asked for {name}")
    monkeypatch.setitem(sys.modules, "lazy", lazy)
    names = ["trap:E", "lazy:E", "builtins:print", "builtins:dict", "os:environ", ""]
    nodes = [["enum", name, "PATH"] for name in names]
    nodes += [_record("trap.T"), ["composite", "trap.C", None, []]]
    with pytest.warns(UserWarning):
        loaded = loads(forged(["list", nodes]))
    assert [member.name for member in loaded[: len(names)]] == ["PATH"] * len(names)
    assert "trap" not in sys.modules


def test_a_process_without_the_classes_passes_a_file_on(build, tmp_path):
    register_csr()
    m = build(OLD + textwrap.dedent("""
        class Rights(enum.Flag):
            R = 1
            W = 2

        class Bigger(Part):
            by_mode: Mapping[Mode, np.ndarray]
            note: Annotated[object, Static]
        """))
    part = m.Bigger([1], {m.Mode.B: np.ones(1), m.Mode.A: np.array("x")}, ~m.Rights(0))
    model = m.Model([1], [2], {"z": [part], "a": []})
    value = {"model": model, "packed": extgen.pack(part), "m": csr_array(np.eye(2))}
    save(tmp_path / "in", value)
    script = """
        import extgen
        value = extgen.load("in")
        assert type(value["model"]) is type(value["m"]) is extgen.AnonymousRecord
        extgen.save("same", value)
        model = extgen.nest.map_structure(lambda x: x.copy(), value["model"])
        extgen.save("edited", model.replace(first=model.first + 1))
        """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "'scipy.csr_array'" in result.stderr and ":Mode'" in result.stderr
    assert (tmp_path / "same").read_bytes() == (tmp_path / "in").read_bytes()
    assert_identical(load(tmp_path / "edited"), model.replace(first=[2]))


@pytest.fixture
def pets(build):
    build("class Pet(RecordStub):\n    age: int", "pet")
    subclasses = "from pet import Pet\nclass Cat(Pet): ...\nclass Dog(Pet): ..."
    build.write({"species.py": subclasses})
    return build("""
        from pet import Pet
        from species import Cat, Dog

        class Kennel(RecordStub):
            pets: Mapping[str, tuple[Cat | Dog | None, ...]]

        class Shelter(RecordStub):
            pets: Mapping[str, tuple[Cat | Pet, ...]]

        class Home(RecordStub):
            pet: Pet

        class Basket(RecordStub):
            pet: Cat
        """)


def test_a_hand_written_subclass_comes_back_as_itself(pets):
    cat, dog = pets.Cat(1), pets.Dog(1)
    unions = pets.Kennel({"a": [dog, cat, None]}), pets.Shelter({"a": [cat, dog]})
    for value in (cat, pets.Home(cat), *unions):
        assert loads(dumps(value)) == value
        spec = extgen.spec_of(value)
        assert extgen.spec_from_json(extgen.spec_to_json(spec)) == spec


def test_a_union_of_hand_written_subclasses_is_never_guessed(pets):
    message = r"Kennel.pets\['a'\]\[0\]: a file cannot tell Cat from Dog"
    with pytest.raises(FieldTypeError, match=message):
        loads(dumps(pets.Shelter({"a": [pets.Pet(1)]})), pets.Kennel)


def test_a_base_class_does_not_load_as_a_subclass_beside_it_in_a_union(pets):
    shelter = pets.Shelter({"a": [pets.Pet(1)]})
    assert loads(dumps(shelter)) == shelter


def test_a_subclass_that_is_not_found_does_not_load_as_its_base(pets):
    class Stray(pets.Pet):
        pass

    data = dumps(home := pets.Home(Stray(1)))
    with pytest.raises(
        FieldTypeError, match=r"Home\.pet: .*Stray', a subclass; .*like"
    ):
        loads(data)
    assert loads(data, like=pets.Home(Stray(2))) == home
    assert loads(data, pets.Basket).pet == pets.Cat(1)  # as if renamed
