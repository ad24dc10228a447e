import optree
import pytest

import extgen
from tests.frameworks import zoo_samples as samples

extgen.enable("optree")


def test_map(zoo):
    result = optree.tree_map(samples.doubled, samples.tree(zoo), namespace="extgen")
    assert result == samples.doubled_tree(zoo)


def test_accessors_lead_to_the_leaves(zoo):
    tree = samples.tree(zoo)
    accessors, leaves, _ = optree.tree_flatten_with_accessor(tree, namespace="extgen")
    assert [accessor.codify("") for accessor in accessors] == samples.TREE_PATHS
    assert all(a(tree) is leaf for a, leaf in zip(accessors, leaves, strict=True))


def test_records_with_other_static_values_do_not_mix(zoo):
    one, true = (zoo.Tagged(samples.vector(), tag) for tag in (1, True))
    with pytest.raises(ValueError, match="Mismatch custom node data"):
        optree.tree_map(max, one, true, namespace="extgen")
