"""The values that release 0.2 stored in `release2/`. Never change them."""

import collections
import datetime as dt
import inspect
import pickle
import pickletools
from importlib import import_module
from pathlib import Path

import numpy as np

import extgen
from extgen import AnonymousRecord, ArraySpec, Shape
from extgen.decorators import Decorator
from extgen.options import Options, create_option, freeze
from tests.stored_samples import NEWER_STATICS, STATICS, Moments

FOLDER = Path(__file__).with_name("release2")
_PUBLIC = ["decorators", "introspect", "nest", "options", "registry", "tables"]
_PUBLIC += ["tensorflow", "testing"]


def unpickled(file, name):
    """Each `.pickles` file is a dict of pickles, so that each fails on its own."""
    return pickle.loads(pickles(file)[name])


def pickles(file):
    return pickle.loads((FOLDER / f"{file}.pickles").read_bytes())


def with_folder(data, old, new):
    """A pickle of protocol 2, as it would be had its files been in another folder."""
    for opcode, text, start in reversed(list(pickletools.genops(data))):
        if opcode.name == "BINUNICODE" and text.startswith(old):
            moved = (new + text.removeprefix(old)).encode()
            rest = data[start + 5 + len(text.encode()) :]
            data = data[: start + 1] + len(moved).to_bytes(4, "little") + moved + rest
    return data


def public_callables():
    """Every public function and class, by its public name."""
    modules = [extgen, *(import_module(f"extgen.{name}") for name in _PUBLIC)]
    return {
        f"{module.__name__}.{name}": value
        for module in modules
        for name in module.__all__
        if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
    }


def photo(m, n):
    size = (n, 2 * n) if n % 2 else None
    info = {"score": np.array(n / 2, np.float32)}
    return m.Photo([n, 255], m.Point([n, -n]), f"{n}é.png", size, info)


def photos(m, count=3):
    return extgen.stack([photo(m, n) for n in range(count)])


def scene(m, n=2):
    return m.Scene(
        np.arange(4 * (n % 3)).reshape(-1, 4),
        {"z": [n, 1], "none": None, "a": [2]},
        (f"label {n}", [n + 0.5]),
        m.Point([n, 3], "cm") if n % 2 == 0 else None,
        m.Split(1 + n % 2),
        {"z": n, "a": 1},
        frozenset({f"t{n}"}),
    )


def state(m):
    params = {
        "dense": [np.arange(3.0), None, 0.5, True],
        "moments": Moments(np.array(3, np.int32), collections.OrderedDict(z=1, a=2)),
        "point": m.Point([1, 2]),
    }
    return m.State(params, 7, (dt.date(2024, 2, 29), m.Split.TEST, Shape("n", ...)))


def records(m):
    return {
        "sample": photo(m, 1),
        "batch": photos(m),
        "grid": extgen.reshape(photos(m, 4), (2, 2)),
        "empty batch": photos(m)[:0],
        "scene": scene(m),
        "state": state(m),
        "statics": m.State(None, statics=(*STATICS, *NEWER_STATICS)),
        "anonymous": AnonymousRecord(z=np.ones(2), table={"k": (1, np.ones(1))}, a="t"),
        "packed": extgen.pack(scene(m)),
        "packed state": extgen.pack(state(m)),
        "packed batch": extgen.pack(photos(m)),
    }


def specs(m):
    found = {name: extgen.spec_of(value) for name, value in records(m).items()}
    return {
        **found,
        "array": ArraySpec([None, 2], ">i2"),
        "any rank": ArraySpec(None, bool),
        "any batch": extgen.spec_of(m.Point([1, 2])).batch(None),
        "any batch of samples": found["sample"].batch(None),
    }


class HandWritten(Options):
    depth = create_option("depth", int, "How deep.", default_factory=lambda: 1)


def options(m):
    loader = m.Loader(split=m.Split.TEST, rate=float("inf"), key=b"\xff")
    loader.weights, loader.mean, loader.origin = {2: 0.5}, [1, 2], m.Point([3, 4])
    loader.threading.workers = 8
    return {
        "set": loader,
        "unset": m.Loader(),
        "frozen": freeze(m.Loader(rate=0.1, threading=m.Threading(workers=2))),
        "hand-written": HandWritten(depth=3),
    }


def others(m):
    """What records and public functions hand out."""
    return {
        "frozen mapping": scene(m).layers,
        "shape": Shape("*batch", 2, None, "n"),
        "classes": (m.Photo, m.Photo.Spec, AnonymousRecord.Spec, extgen.Packed.Spec),
        "methods": (extgen.Record.validate, extgen.RecordStub, m.Point.replace),
    }


def _triple(number):
    """Three times as much."""
    return 3 * number


@extgen.accepts(ArraySpec([2]))
def accepting(pair):
    return pair.sum()


def decorated():
    return {
        "object": Decorator("named", _triple, "A doc."),
        "accepts": accepting,
    }


def errors(m):
    found = {}
    for name, fail in {
        "type": lambda: m.Point([1, 2], 3),
        "shape": lambda: scene(m).replace(boxes=[[1]]),
        "nested": lambda: scene(m).replace(layers={"k": "text"}),
        "format": lambda: extgen.loads(b"none of ours"),
    }.items():
        try:
            fail()
        except (TypeError, ValueError) as error:
            found[name] = error
    return found


def rows(m):
    """The rows of each dataset, which has three shards of two."""
    return {
        "photos": [photo(m, n) for n in range(6)],
        "scenes": [scene(m, n) for n in range(6)],
    }
