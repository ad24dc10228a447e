import collections

import pytest

from extgen import nest


@pytest.mark.parametrize("mapping", [dict, collections.OrderedDict])
def test_keys_that_are_only_partly_ordered_are_refused(mapping):
    value = mapping({frozenset({1}): 1, frozenset({2}): 2})
    for call in (
        lambda: nest.flatten(value),
        lambda: nest.pack_sequence_as(value, [1, 2]),
        lambda: nest.map_structure(max, value, value),
    ):
        with pytest.raises(TypeError, match="cannot be sorted"):
            call()
