"""Runs the tests that are installed with dm-tree, with `extgen.nest` as `tree`."""

import importlib.util
import unittest

import pytest
import tree

from extgen import nest

PRIVATE = "it calls a private function"
STRICT = "docs/nest.md: map_structure_up_to compares types, lengths and keys"
EXCLUDED = {
    "testAttrsFlattenAndUnflatten": (AttributeError, PRIVATE),
    "testAssertShallowStructure": (AttributeError, PRIVATE),
    "testMapStructureAcrossSubtreesDict": (ValueError, STRICT),
    "testMapStructureAcrossSubtreesList": (ValueError, STRICT),
    "testMapStructureAcrossSubtreesListTuple": (TypeError, STRICT),
    "testMapStructureAcrossSubtreesNamedTuple": (TypeError, STRICT),
    "testMapStructureAcrossSubtreesNoneValues": (ValueError, STRICT),
    "testMapStructureAcrossSubtreesTuple": (ValueError, STRICT),
}


class Nest:
    """nest, with the texts from which the tests make the messages that they expect."""

    def __getattr__(self, name):
        is_text = name.startswith("_") and isinstance(getattr(tree, name, None), str)
        return getattr(tree if is_text else nest, name)


def load_suite():
    spec = importlib.util.find_spec("tree.tree_test")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.tree = Nest()
    return module


SUITE = load_suite()  # its other class runs dm-tree's own docstrings
NAMES = unittest.defaultTestLoader.getTestCaseNames(SUITE.NestTest)


def run(name):
    case = SUITE.NestTest(name)
    # The wording is our own, so only an error's type is checked.
    case.assertRaisesRegex = lambda error, _: case.assertRaises(error)
    case.assertRaisesWithLiteralMatch = case.assertRaisesRegex
    case.debug()


@pytest.mark.parametrize("name", [name for name in NAMES if name not in EXCLUDED])
def test_it_passes(name):
    run(name)


@pytest.mark.parametrize("name", EXCLUDED)
def test_an_excluded_test_still_fails_for_its_reason(name):
    error, reason = EXCLUDED[name]
    message = "has no attribute '_" if reason is PRIVATE else "the structures differ"
    with pytest.raises(error, match=message):
        run(name)


@pytest.mark.parametrize("name", [n for n in EXCLUDED if EXCLUDED[n][1] is STRICT])
def test_the_map_with_paths_is_as_lenient_as_theirs(name, monkeypatch):
    def lenient(shallow, func, *structures):
        return nest.map_structure_with_path_up_to(
            shallow, lambda _, *parts: func(*parts), *structures
        )

    monkeypatch.setattr(SUITE.tree, "map_structure_up_to", lenient)
    run(name)
