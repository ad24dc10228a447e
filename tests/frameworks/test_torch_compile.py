"""Each case is its classes' very first use, and must compile once, as one graph."""

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounter
from torch.utils import _pytree as pytree

import extgen
from extgen import to_framework
from tests.frameworks import zoo_samples as samples

extgen.enable("torch")


@pytest.fixture(autouse=True)
def forget_compiled_code():
    torch.compiler.reset()


def make_tree(z, x):
    return z.Tree(
        z.Masked(x, x > 1),
        layers=[x + 1, x + 2],
        table={"b": x * 2, "a": x * 3},
        counted=(7, -x),
        sparse={"here": x, "gone": None},
        scale=2,
        mode=z.Mode.EVAL,
    )


def make_steps(z, x):
    return z.Step(x[:, None] * x, (x > 1).long())


def make_in_vmap(z, x):
    return torch.vmap(lambda s: s.replace(obs=s.obs + s.action))(make_steps(z, x))


CASES = {
    "named dimensions": lambda z, x: z.Masked(x, x > 1, name="n"),
    "replace": lambda z, x: z.Masked(x, x > 1).replace(values=x * 2, name="n"),
    "validate": lambda z, x: make_tree(z, x).validate(),
    "containers": make_tree,
    "optional": lambda z, x: make_tree(z, x).replace(extra=x * 5),
    "batchable": make_steps,
    "batch shape": lambda z, x: x * make_steps(z, x).batch_shape[0],
    "nested batch": lambda z, x: z.Pair(make_steps(z, x), x),
    "declared batch": lambda z, x: z.Rollout(make_steps(z, x), x),
    "index": lambda z, x: make_steps(z, x)[1:],
    "stack": lambda z, x: extgen.stack([make_steps(z, x), make_steps(z, -x)]),
    "custom init": lambda z, x: z.Centred(x),
    "__validate__": lambda z, x: z.Positive(x + 1),
    "later class": lambda z, x: z.Chain(x, z.Chain(x + 1)),
    "nested spec": lambda z, x: z.Fitted(z.Masked(x, x > 1)),
    "variadic": lambda z, x: z.Variadic(x[:, None].expand(-1, 3).double(), x.long()),
    "deep freeze": lambda z, x: z.Frozen(x + 1),
    "cached property": lambda z, x: z.Cached(x + 1),
    "static": lambda z, x: z.Tagged(x + 1, ("a", 1.5)),
    "unions": lambda z, x: z.Numbers(x + 1, 2.5, [1, True], {"k": 1}, instead=x),
    "object defaults": lambda z, x: z.Settings(x + 1).replace(x=x * 2),
    "factories": lambda z, x: z.Made(x + 1).replace(x=x * 2),
    "factories, custom init": lambda z, x: z.Remade(x + 1),
    "any record": lambda z, x: z.Holder(z.Masked(x, x > 1)),
    "composite": lambda z, x: z.Bounded(z.Interval(x, x + 1)),
    "tree_map": lambda z, x: pytree.tree_map(samples.doubled, make_tree(z, x)),
    "unflatten": lambda z, x: z.Tree.unflatten(*make_tree(z, x).flatten()[::-1]),
    "vmap": make_in_vmap,
}


def assert_same(actual, expected):
    if isinstance(expected, torch.Tensor):
        assert torch.equal(actual, expected)
    else:
        assert actual.validate() == expected


@pytest.mark.parametrize("case", CASES)
def test_one_graph_serves_every_size(unused_zoo, case):
    counter = CompileCounter()
    compiled = torch.compile(CASES[case], fullgraph=True, dynamic=True, backend=counter)
    inputs = [torch.arange(float(size)) for size in (4, 4, 7)]
    results = [compiled(unused_zoo, x) for x in inputs]
    assert counter.frame_count == 1
    for x, result in zip(inputs, results, strict=True):
        assert_same(result, CASES[case](unused_zoo, x))


@pytest.mark.parametrize("name", ["Child", "Defaulted"])
def test_fixed_sizes(unused_zoo, name):
    cls = getattr(unused_zoo, name)
    compiled = torch.compile(lambda x: cls(x + 1), fullgraph=True, backend="aot_eager")
    x = torch.arange(3.0)
    assert compiled(x) == cls(x + 1)


def test_a_subclass_validates_beside_object_defaults(unused_zoo):
    class Checked(unused_zoo.Settings):
        def __validate__(self):
            raise ValueError("never valid")

    with pytest.raises(Exception, match="never valid"):
        torch.compile(lambda x: Checked(x + 1), fullgraph=True)(torch.ones(3))


def test_a_record_goes_in_and_comes_out(zoo):
    @torch.compile(fullgraph=True, backend="aot_eager")
    def grow(tree):
        tree = pytree.tree_map(samples.doubled, tree)
        return tree.replace(extra=tree.table["a"] * tree.scale)

    result = to_framework(grow(to_framework(samples.tree(zoo), "torch")), "numpy")
    assert result == samples.doubled_tree(zoo).replace(extra=samples.vector(4) * 3)
    assert list(result.table) == ["b", "a"]


def test_the_default_backend_with_gradients(unused_zoo):
    total = torch.compile(
        lambda x: unused_zoo.Masked(x * x, x > 1).total(), fullgraph=True
    )
    x = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    total(x).backward()
    np.testing.assert_array_equal(x.grad, [0, 4, 6])


@pytest.mark.parametrize(
    ("make_mask", "error", "message"),
    [
        (lambda x: x[1:] > 0, extgen.ShapeError, "Masked.mask: dimension 'n' is 2"),
        (lambda x: x, extgen.FieldTypeError, "Masked.mask: expected bool array"),
    ],
)
def test_checks_still_fail(unused_zoo, make_mask, error, message):
    def make(x):
        return unused_zoo.Masked(x, make_mask(x))

    with pytest.raises(Exception, match=message):
        torch.compile(make, fullgraph=True, backend="eager")(torch.ones(3))
    with pytest.raises(error, match=message):
        torch.compile(make, backend="eager")(torch.ones(3))


def test_a_compiled_check_holds_for_later_sizes(zoo):
    compiled = torch.compile(
        lambda x, m: zoo.Masked(x + 1, m), dynamic=True, backend="eager"
    )
    compiled(torch.ones(3), torch.ones(3) > 0)
    with pytest.raises(extgen.ShapeError, match="is 5 here but 4"):
        compiled(torch.ones(4), torch.ones(5) > 0)


@pytest.mark.parametrize("place", ["field", "tuple", "mapping", "union", "nested"])
def test_static_values_come_back_as_they_went_in(zoo, place):
    make, read = samples.PLACES[place]

    @torch.compile(fullgraph=True, backend="eager")
    def double(record):
        return pytree.tree_map(samples.doubled, record).replace()

    with torch._dynamo.config.patch(recompile_limit=20):
        for number in samples.NUMBERS:
            record = to_framework(make(zoo, number), "torch")
            assert repr(read(double(record))) == repr(number)


def test_a_scalar_default_beside_required_tensors_and_unchecked(build):
    m = build("""
        class Weighted(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape("n")]
            weight: Annotated[NDArray[np.float32], Shape()] = 2.0
        """)

    def run(x):
        return m.Weighted(x).weight + extgen.unchecked(m.Weighted, x=x).x[:, 0]

    compiled = torch.compile(run, fullgraph=True, backend="eager")
    assert compiled(torch.ones(3, 2)).tolist() == [3, 3, 3]
