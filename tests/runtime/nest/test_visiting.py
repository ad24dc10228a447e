import numpy as np

from extgen import ArraySpec, nest, spec_of


def test_a_record_is_visited_one_level_at_a_time(state):
    def paths(top_down, **options):
        seen = []
        copy = nest.traverse_with_path(
            lambda path, _: seen.append("/".join(map(str, path))),
            state,
            top_down,
            **options,
        )
        assert copy.validate() == state
        return seen

    assert paths(True)[:7] == [
        "",
        *["inner", "inner/x", "spare", "spare/x", "pair", "pair/0"],
    ]
    assert paths(False)[-5:] == ["tree/w/x/1", "tree/w/x", "tree/w", "tree", ""]
    assert paths(True, expand_composites=False) == [""]
    stops = paths(False, is_leaf=lambda part: part is not state)
    assert stops == ["inner", "spare", "pair", "table", "tree", ""]


def test_replacing_nested_records(states, state):
    def in_inches(part):
        return part.replace(unit="in") if isinstance(part, states.Inner) else None

    result = nest.traverse(in_inches, state).validate()
    assert result.inner.unit == result.spare.unit == result.tree["b"].unit == "in"
    assert nest.flatten(result) == nest.flatten(state)


def test_bottom_up_sees_what_became_of_the_children(states):
    def fold(part):
        if isinstance(part, str):
            return nest.MAP_TO_NONE
        return len(nest.flatten(part)) if isinstance(part, states.Box) else None

    structure = ["a", states.Box([1, "b", 2])]
    assert nest.traverse(fold, structure, top_down=False) == [None, 2]
    assert nest.traverse(fold, structure) == [None, 3]


def test_a_spec_stays_a_spec(states, state):
    def loosen(part):
        if isinstance(part, states.Inner.Spec):
            return states.Inner.Spec(ArraySpec(None, np.int64), part.unit)
        return None

    loose = nest.traverse(loosen, spec_of(state))
    assert loose.spare.x.shape is None and spec_of(state).is_subtype_of(loose)
