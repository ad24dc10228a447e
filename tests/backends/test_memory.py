import itertools
import random

import numpy as np
import pytest

from extgen.backends import memory


def random_view(rng, whole):
    def cut(size):
        start = rng.randrange(size)
        return slice(start, rng.choice([None, start + 2]), rng.choice([1, 2, 3, -1]))

    view = whole[cut(8), cut(8)]
    return view.T if rng.random() < 0.5 else view


@pytest.mark.parametrize("seed", range(100))
def test_overlap_is_that_of_the_elements(seed):
    rng, whole = random.Random(seed), np.arange(64).reshape(8, 8)
    views = [random_view(rng, whole) for _ in range(4)]
    shared = [
        (m, n)
        for m, n in itertools.combinations(range(4), 2)
        if set(views[m].flat) & set(views[n].flat)
    ]
    assert memory.first_overlap(views) in (shared or [None])
    assert not any(map(memory.overlaps_itself, views))


def test_separate_parts_of_one_buffer_are_never_compared(monkeypatch):
    monkeypatch.setattr(np, "shares_memory", None)
    assert memory.first_overlap(list(np.zeros((3000, 2)))) is None
