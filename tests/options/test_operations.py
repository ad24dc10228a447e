import numpy as np
import pytest

from extgen.options import freeze, merge_options, to_dict, unfreeze


def test_freezing_is_recursive_and_can_be_undone(loader):
    options = loader.Pipeline(stages={"a": loader.Threading()}, limit=9)
    assert freeze(options) is options
    before = to_dict(options)
    for target, name in (
        (options, "limit"),
        (options, "unknown"),
        (options.threading, "workers"),
        (options.writer, "workers"),  # first read while frozen
        (options.stages["a"], "workers"),
    ):
        with pytest.raises(ValueError, match=f"frozen, so '{name}' cannot change"):
            setattr(target, name, 5)
        with pytest.raises(ValueError, match="frozen"):
            delattr(target, name)
    with pytest.raises(ValueError, match="frozen"):
        options.__init__(limit=5)
    assert to_dict(options) == before and options.limit == 9
    assert unfreeze(options) is options
    options.writer.workers = options.stages["a"].workers = 5
    assert to_dict(options)["writer"] == {"workers": 5}


@pytest.mark.parametrize("function", [freeze, unfreeze, to_dict, merge_options])
def test_arguments_must_be_options(function):
    with pytest.raises(TypeError, match="takes an options object, got dict"):
        function({})


def test_the_last_explicit_setting_wins_even_if_it_is_the_default(loader, caplog):
    Threading = loader.Threading
    read = Threading()
    assert read.workers == 4
    assert merge_options(Threading(workers=1), read).workers == 1
    assert merge_options(Threading(workers=1), Threading(workers=1)).workers == 1
    assert caplog.messages == []
    assert merge_options(Threading(workers=1), Threading(workers=4)).workers == 4
    assert caplog.messages == [
        "Threading.workers was set to 1; a later setting changes it to 4"
    ]


def test_nested_options_merge_and_other_values_are_replaced(loader, caplog):
    a, b = loader.Pipeline(patterns=["a"]), loader.Pipeline(patterns=["b"])
    a.writer.workers, b.writer.priority = 8, 3
    a.threading.workers, b.threading.workers = 5, 6
    assert to_dict(merge_options(a, b)) == {
        "threading": {"workers": 6},
        "writer": {"workers": 8, "priority": 3.0},
        "patterns": ["b"],
    }
    assert caplog.messages[0].startswith("Pipeline.threading.workers was set to 5")
    assert merge_options(loader.Pipeline(), b).writer.workers == 2


def test_optional_nested_options(loader):
    some, none = loader.Pipeline(spare=loader.Threading()), loader.Pipeline(spare=None)
    assert merge_options(some, none).spare is None
    assert merge_options(none, some).spare == loader.Threading()


def test_the_result_is_new_mutable_and_shares_nothing(loader):
    a = loader.Pipeline(spare=loader.Threading(), weights=np.zeros(2, np.float32))
    b = loader.Pipeline(stages={"s": loader.Threading()})
    b.threading.workers = 5
    before = to_dict(freeze(a)), to_dict(freeze(b))
    merged = merge_options(a, b)
    merged.spare.workers = merged.threading.workers = merged.stages["s"].workers = 9
    merged.weights[0] = 9
    assert (to_dict(a), to_dict(b)) == before
    assert merge_options(a) == a and merge_options(a) is not a


def test_validation_runs_once_at_the_end(loader):
    Range = loader.Range
    assert merge_options(Range(high=1), Range(low=5), Range(high=9)) == Range(
        low=5, high=9
    )
    with pytest.raises(ValueError, match="low is above high"):
        merge_options(Range(high=1), Range(low=5))
    a, b = loader.Pipeline(limit=8), loader.Pipeline(limit=8, patterns=["x"])
    loader.checked.clear()
    merge_options(a, b)
    assert loader.checked == ["Threading", "Pipeline"]


def test_merging_across_classes(loader):
    Threading, Pinned = loader.Threading, loader.Pinned
    merged = merge_options(Threading(), Pinned(priority=2))
    assert (type(merged), merged.priority) == (Threading, 2)
    with pytest.raises(TypeError, match="a Pinned sets 'core', which Threading lacks"):
        merge_options(Threading(), Pinned(core=1))
    for first, second in ((Pinned(), Threading()), (Threading(), 3)):
        with pytest.raises(TypeError, match="so all must be"):
            merge_options(first, second)
    with pytest.raises(ValueError, match="at least one"):
        merge_options()


def test_nested_options_merge_into_the_more_derived_class(loader):
    a = loader.Pipeline(threading=loader.Threading(priority=2))
    b = loader.Pipeline(threading=loader.Pinned(core=3))
    for merged in (merge_options(a, b), merge_options(b, a)):
        assert merged.threading == loader.Pinned(priority=2, core=3)
