"""`Encoded` arrays, as images that Hugging Face `datasets` shares with us."""

import io
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

import extgen
from extgen.tables import Dataset, from_arrow, to_arrow

STUB = """
from extgen import Encoded, RecordStub, Shape
from collections.abc import Mapping
from typing import Annotated
import numpy as np
from numpy.typing import NDArray

Rgb = Annotated[NDArray[np.uint8], Shape("h", "w", 3), Encoded("png")]

class Photo(RecordStub, batchable=True):
    image: Rgb

class Gray(RecordStub):
    image: Annotated[NDArray[np.uint8], Shape("h", "w"), Encoded("png")]

class Clear(RecordStub):
    image: Annotated[NDArray[np.uint8], Shape("h", "w", 4), Encoded("png")]

class Plain(RecordStub):
    image: Annotated[NDArray[np.uint8], Shape("h", "w", 3)]

class Album(RecordStub):
    cover: Rgb | None
    pages: tuple[Rgb, ...]
    photo: Photo
    by_name: Mapping[str, Rgb]
    one: Annotated[NDArray[np.uint8], Shape("h", "w", 1), Encoded("png")]
    two: Annotated[NDArray[np.uint8], Shape("h", "w", 2), Encoded("png")]
    four: Annotated[NDArray[np.uint8], Shape("h", "w", 4), Encoded("png")]
    depth: Annotated[NDArray[np.uint16], Shape("h", "w"), Encoded("png")]
    mask: Annotated[NDArray[np.bool_], Shape("h", "w"), Encoded("png")]
"""
RNG = np.random.default_rng(0)
PIXELS = RNG.integers(256, size=(5, 7, 4), dtype=np.uint8)
RGB, GRAY = PIXELS[..., :3], PIXELS[..., 0]


@pytest.fixture(scope="module")
def p(build_once):
    return build_once(STUB)


@pytest.fixture
def albums(p):
    others = [
        PIXELS[..., :1],
        PIXELS[..., :2],
        PIXELS,
        GRAY * np.uint16(257),
        GRAY > 99,
    ]
    return [
        p.Album(RGB, [RGB, RGB[::-1]], p.Photo(RGB[:1]), {"a": RGB}, *others),
        p.Album(None, [], p.Photo(np.asfortranarray(RGB)), {}, *others),
    ]


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def read(data, cls):
    return from_arrow(pa.table({"image": [data]}), cls)[0].image


def test_no_pixel_is_lost(p, albums, write, format):
    dataset = Dataset(write(albums, format, shard_bytes=1))
    assert [*dataset] == albums
    bare = pl.from_arrow(to_arrow(albums))
    assert [*from_arrow(bare, p.Album)] == albums
    assert from_arrow(to_arrow(albums), extgen.AnonymousRecord)[0].one.shape == (
        5,
        7,
        1,
    )


def test_a_batch_is_an_image_for_each_row(p, write):
    batch = p.Photo(np.zeros((100, 64, 64, 3), np.uint8))
    dataset = Dataset(write(batch))
    assert dataset.take([3, 99]) == batch[:2]
    assert to_arrow(batch).nbytes < batch.image.nbytes / 20


def test_datasets_reads_them_as_images(albums, write, datasets, tmp_path):
    files = f"{write(albums, 'parquet')}/*.parquet"
    theirs = datasets.Dataset.from_parquet(files, cache_dir=str(tmp_path))
    assert isinstance(theirs.features["cover"], datasets.Image)
    first, second = theirs
    assert isinstance(first["cover"], Image.Image) and second["cover"] is None
    assert np.array_equal(first["pages"][1], RGB[::-1])
    assert np.array_equal(second["photo"]["image"], RGB)
    assert np.array_equal(first["by_name"][0]["value"], RGB)
    assert np.array_equal(first["depth"], albums[0].depth)
    assert [*from_arrow(theirs, type(albums[0]))] == albums


def test_we_read_the_images_of_datasets(p, datasets, tmp_path):
    Image.fromarray(RGB).save(path := str(tmp_path / "a.bmp"))
    features = datasets.Features(image=datasets.Image())
    theirs = datasets.Dataset.from_dict(
        {"image": [Image.fromarray(RGB), path]}, features
    )
    theirs.to_parquet(tmp_path / "a.parquet")
    theirs.save_to_disk(tmp_path / "saved")
    for cls in (p.Photo, p.Plain):
        for source in (theirs, tmp_path / "a.parquet", tmp_path / "saved"):
            dataset = (from_arrow if source is theirs else Dataset)(source, cls)
            assert [*dataset] == [cls(RGB)] * 2
    (tmp_path / "a.bmp").unlink()
    with pytest.raises(extgen.FieldTypeError, match=r"row 1 .*a\.bmp' is no file"):
        from_arrow(theirs, p.Photo)[1]


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "GIF", "TIFF", "BMP"])
def test_any_format_is_read(p, kind):
    data = saved(Image.fromarray(RGB), kind)
    expected = Image.open(io.BytesIO(data)).convert("RGB")
    assert np.array_equal(read(data, p.Photo), expected)


def test_a_photo_is_turned_upright(p):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(RGB), exif=exif)
    assert np.array_equal(read(data, p.Photo), np.rot90(RGB, -1))


def test_channels_change_only_where_nothing_is_lost(p):
    gray, colour, clear = (saved(Image.fromarray(a)) for a in (GRAY, RGB, PIXELS))
    assert np.array_equal(read(gray, p.Photo), np.dstack([GRAY] * 3))
    opaque = read(colour, p.Clear)
    assert np.array_equal(opaque, Image.fromarray(RGB).convert("RGBA"))
    assert np.array_equal(read(saved(Image.fromarray(opaque)), p.Photo), RGB)
    assert np.array_equal(
        read(saved(Image.fromarray(GRAY).convert("RGB")), p.Gray), GRAY
    )
    deep = saved(Image.fromarray(GRAY * np.uint16(257)))
    for data, cls, message in [
        (colour, p.Gray, "lose colour or transparency; declare 3 channels"),
        (clear, p.Photo, "transparency; declare 4 channels"),
        (deep, p.Gray, "uint8"),
        (b"text", p.Photo, "Pillow cannot read it"),
        (colour[:60], p.Photo, "Pillow cannot read it"),
    ]:
        with pytest.raises(extgen.FieldTypeError, match=f"image in row 0 .*{message}"):
            read(data, cls)


def test_a_mask_with_a_palette_gives_its_classes(p):
    mask = Image.fromarray(GRAY % 3)
    mask.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    assert np.array_equal(read(saved(mask), p.Gray), GRAY % 3)
    assert np.array_equal(read(saved(mask), p.Photo), mask.convert("RGB"))


def test_what_png_cannot_hold_is_refused(p, monkeypatch):
    with pytest.raises(extgen.FieldTypeError, match=r"Photo\.image .*\(0, 7, 3\)"):
        to_arrow([p.Photo(RGB[:0])])
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pillow"):
        to_arrow([p.Photo(RGB)])
