"""`Encoded` arrays as image files, in the layout of Hugging Face's `Image`."""

import io
import json
import os
from typing import Any

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import Refusal
from extgen.storage.array_bytes import Array
from extgen.tables.layout import ITEM, Note

TYPE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B")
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


def decoded(data: bytes | None, path: str | None, channels: int | None) -> Array:
    """The pixels, upright. With 0 channels they have two dimensions; with None, their own."""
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
    if channels is not None:
        pixels = _with_channels(pixels, channels)
    pixels.flags.writeable = False
    return pixels


def _pixels(image: Any, channels: int | None) -> Array:
    if image.mode == "P" and channels in (0, 1):
        colours = np.reshape(image.getpalette(), (-1, 3))
        if (colours != colours[:, :1]).any():  # a mask, whose numbers are its classes
            return np.asarray(image)
    has_alpha = "transparency" in image.info and image.mode in ("P", "L", "RGB")
    if has_alpha or image.mode not in _PLAIN_MODES:
        image = image.convert(
            "RGBA" if has_alpha or image.mode in ("PA", "RGBa") else "RGB"
        )
    if image.mode == "1":  # whose own array has 255 for True
        gray = np.asarray(image.convert("L"))
        return gray if channels else gray != 0
    return np.asarray(image)


def _with_channels(pixels: Array, channels: int) -> Array:
    """Gray becomes colour and gains opacity, or the reverse where nothing is lost."""
    if pixels.shape[2:] == ((channels,) if channels else ()):
        return pixels
    pixels = np.atleast_3d(pixels)
    count = 3 if pixels.shape[2] > 2 else 1
    colour, alpha = pixels[..., :count], pixels[..., count:]
    if channels < 3 and (colour != colour[..., :1]).any():
        raise Refusal("it has colour", "declare 3 channels, or convert it to gray")
    if channels not in (2, 4):
        if (alpha != 255).any():
            raise Refusal("it is partly transparent", "declare 4 channels")
        alpha = alpha[..., :0]
    elif not alpha.size:
        alpha = np.full_like(colour[..., :1], 255)
    colour = colour[..., :1] if channels < 3 else colour.repeat(3 // count, axis=2)
    pixels = np.concatenate([colour, alpha], axis=2)
    return pixels if channels else pixels[..., 0]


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
        return {
            "_type": "List",
            "feature": item,
            "length": getattr(kind, "list_size", -1),
        }
    name = "binary" if pa.types.is_fixed_size_binary(kind) else str(kind)
    return {"_type": "Value", "dtype": _VALUES.get(name, name)}
