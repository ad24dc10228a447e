"""jaxtyping's annotations mean what the same dtype and Shape do."""

import pytest

from extgen.codegen.parse.sources import Sources
from extgen.codegen.resolve.hierarchy import declares_stubs
from extgen.codegen.resolve.module_finder import ModuleFinder
from extgen.codegen.resolve.modules import resolve_stub
from tests.conftest import PRELUDE

HEAD = """
import jax, torch, ml_dtypes, typing
import jaxtyping as jt
from jaxtyping import Array, Float as F
Image = F[Array, "h w"]
DIMS = "a b"
T = typing.TypeVar("T")
Vector = F[T, "d"]
"""


def types(build, body):
    (path,) = build.write({"a_stub.py": f"{PRELUDE}{HEAD}class R(RecordStub):\n{body}"})
    (cls,) = resolve_stub(ModuleFinder(path, Sources(), declares_stubs).stub).classes
    return [each.type for each in cls.fields]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('F[np.ndarray, "*b 3 _"]', 'np.ndarray, np.floating, Shape("*b", 3, None)'),
        (
            'jt.Int[torch.Tensor, "... r=4"]',
            "torch.Tensor, np.signedinteger, Shape(..., 4)",
        ),
        ('jt.Shaped[Array, ""]', "jax.Array, Shape()"),
        ('jt.Bool[Array, " n n+1 *_"]', 'jax.Array, np.bool_, Shape("n", "n+1", ...)'),
        ('jt.Num[Image, "b"]', 'jax.Array, np.floating, Shape("b", "h", "w")'),
        ("jt.UInt8[jt.ArrayLike, DIMS]", 'np.ndarray, np.uint8, Shape("a", "b")'),
        ('jt.BFloat16[Any, "_n"]', "np.ndarray, ml_dtypes.bfloat16, Shape(None)"),
        ('jt.Integer[Array, "2"]', "jax.Array, np.integer, Shape(2)"),
        ("Image | None", 'jax.Array | None, np.floating, Shape("h", "w")'),
        ("Vector[torch.Tensor]", 'torch.Tensor, np.floating, Shape("d")'),
    ],
)
def test_what_each_means(build, written, meant):
    ours, theirs = types(build, f"  a: {written}\n  b: Annotated[{meant}]\n")
    assert ours == theirs


@pytest.mark.parametrize("size", ["int", "Annotated[Optional[int], extgen.Dynamic]"])
def test_an_int_field_sizes_none_of_its_dimensions(build, size):
    kind, _ = types(build, f'  a: F[Array, "n 2*n m"]\n  n: {size}\n')
    assert kind.shape == ("n_", "2*n_", "m")
