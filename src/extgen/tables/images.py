"""`Encoded` arrays as image files, in the layout of Hugging Face's `Image`."""

import io
import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.declarations.candidates import Candidates
from extgen.runtime.interface import Refusal, field_types
from extgen.storage.array_bytes import Array
from extgen.tables.layout import ITEM, Note

TYPE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_MODES = ("L", "L", "LA", "RGB", "RGBA")
"""Pillow's, by the number of channels."""
# The names by which Hugging Face knows Arrow's types.
_VALUES = {"halffloat": "float16", "float": "float32", "double": "float64"}
_VALUES |= {"date32[day]": "date32"}


def _pillow() -> Any:
    try:
        import PIL.Image
        import PIL.ImageOps
    except ModuleNotFoundError:
        reason = "an Encoded field needs Pillow; run `pip install pillow`"
        raise ModuleNotFoundError(reason, name="PIL") from None
    return PIL


def to_png(array: Array) -> bytes:
    """The file for an array of a dtype and a shape that the build allows."""
    if not array.size:
        fix = "declare the field `| None` and store None, or remove Encoded"
        raise Refusal(f"PNG has no image of the shape {array.shape}", fix)
    file = io.BytesIO()
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    _pillow().Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def getter(array: Any, note: Note, kinds: Candidates) -> Callable[[int], Array]:
    """With the channels of the field if it fixes them, or else those that were stored."""
    rules = [kind.shape for kind in kinds.only(field_types.Array) if kind.has_rank]
    last = {(*rule.dimensions, 0)[2] for rule in rules if rule and rule.rank in (2, 3)}
    channels: Any = note.channels if note.sort == "image" else None
    if len(last) == 1 and last <= {0, 1, 2, 3, 4}:
        channels = last.pop()
    if pa.types.is_struct(array.type):
        return lambda index: _decoded(array[index].as_py(), channels)
    return lambda index: _decoded({"bytes": array[index].as_py()}, channels)


def _decoded(cell: dict[str, Any], channels: int | None) -> Array:
    """The pixels, upright. With 0 channels they have two dimensions; with None, their own."""
    data, path = cell["bytes"], cell.get("path")
    if data is None and not os.path.isfile(path or ""):
        fix = "put the bytes in the table, as `save_to_disk` does"
        raise Refusal(f"it has no bytes, and {path!r} is no file here", fix)
    pillow = _pillow()
    try:
        with pillow.Image.open(path if data is None else io.BytesIO(data)) as image:
            pillow.ImageOps.exif_transpose(image, in_place=True)
            pixels = _pixels(image, channels)
    except (OSError, SyntaxError, ValueError, pillow.Image.DecompressionBombError) as e:
        raise Refusal(f"Pillow cannot read it ({e})", "filter the row out") from e
    if channels == 1 and pixels.ndim == 2:
        pixels = pixels[..., None]
    pixels.flags.writeable = False
    return pixels


def _pixels(image: Any, channels: int | None) -> Array:
    """Gray becomes colour and gains opacity, or the reverse where nothing is lost."""
    if image.mode == "P" and channels in (0, 1):
        colours = np.reshape(image.getpalette(), (-1, 3))
        if (colours != colours[:, :1]).any():  # a mask, whose numbers are its classes
            return np.asarray(image)
    if image.mode == "1" and not channels:  # whose own array has 255 for True
        return np.asarray(image.convert("L")) != 0  # type: ignore[no-any-return]
    if image.mode[0] in "IF":  # of more than 8 bits
        return np.asarray(image)
    if image.mode not in _MODES or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if channels is None or image.mode == _MODES[channels]:
        return np.asarray(image)
    changed, count = image.convert(_MODES[channels]), len(image.getbands())
    if changed.convert("RGBA").tobytes() != image.convert("RGBA").tobytes():
        reason = f"it is {image.mode}, and would lose colour or transparency"
        raise Refusal(reason, f"declare {count} channels, or convert it")
    return np.asarray(changed)


def hugging_face_metadata(schema: Any, note: Note) -> dict[bytes, str]:
    """What tells `datasets` which columns have images. It works out the others."""
    features = {
        field.name: _feature(field.type, note.part(field.name))
        for field in schema
        if _has_image(note.part(field.name))
    }
    text = json.dumps({"info": {"features": features}})
    return {b"huggingface": text} if features else {}


def _has_image(note: Note) -> bool:
    return note.sort == "image" or any(map(_has_image, note.parts.values()))


def _feature(kind: Any, note: Note) -> Any:
    if note.sort == "image":
        return {"_type": "Image"}
    if pa.types.is_struct(kind):
        return {f.name: _feature(f.type, note.part(f.name)) for f in kind}
    if hasattr(kind, "value_field"):
        item = _feature(kind.value_type, note.parts.get(ITEM, note))
        length = getattr(kind, "list_size", -1)
        return {"_type": "List", "feature": item, "length": length}
    name = "binary" if pa.types.is_fixed_size_binary(kind) else str(kind)
    return {"_type": "Value", "dtype": _VALUES.get(name, name)}
