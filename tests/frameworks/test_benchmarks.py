"""The harness's checks of answers, and what it publishes. Nothing here is timed."""

import itertools
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import catalogue, chart, figures, machine, page, record_speed
from benchmarks.answers import WrongAnswer
from benchmarks.cases import Candidate, Case, Row, Statement
from benchmarks.peers import EXTGEN, MSGSPEC, SLOTS

# The later cases of these do the same to a gigabyte, or to a thousand classes.
FIRST_CASES = {"storage": 6, "table-passes": 2, "tables": 4, "build": 1}


@pytest.mark.parametrize("name", catalogue.NAMES)
def test_all_candidates_give_the_same_answer(name):
    checked = 0
    for case in itertools.islice(catalogue.cases(name), FIRST_CASES.get(name)):
        case.check()
        checked += 1
    assert checked


@pytest.mark.parametrize(
    "text", ["{'x': [a + 1]}", "{'x': [a.astype('f4')]}", "{'x': [a[None]]}"]
)
def test_other_elements_dtypes_or_shapes_are_a_wrong_answer(text):
    names = {"a": np.zeros(2, np.int32)}
    ours = Statement("{'x': [a]}", names).candidate("ours")
    case = Case("job", "small", [ours, Statement(text, names).candidate("peer")])
    message = "job, small: ours and peer differ at ['x'][0]"
    with pytest.raises(WrongAnswer, match=re.escape(message)):
        case.check()


def test_a_peer_that_claims_our_checks_must_make_them():
    statements = dict.fromkeys([EXTGEN, replace(SLOTS, checks=True)], "Cls({keywords})")
    operation = replace(record_speed.CONSTRUCTION, statements=statements)
    with pytest.raises(WrongAnswer, match="slots dataclass lets Cls"):
        next(operation.cases(targets_only=False)).check()


def test_a_replace_that_changes_nothing_is_a_wrong_answer():
    statements = record_speed.REPLACE.statements
    statements = {EXTGEN: statements[EXTGEN], replace(MSGSPEC, checks=False): "record"}
    operation = replace(record_speed.REPLACE, statements=statements)
    with pytest.raises(WrongAnswer, match="differ at"):
        next(operation.cases(targets_only=False)).check()


def test_candidates_take_turns_and_the_least_reading_counts():
    readings = iter([5.0, 4.0, 3.0, 2.0, 6.0, 8.0])
    ours, peer = (Candidate(name, list, readings.__next__, 1.2) for name in "ab")
    (row,) = Case("job", "small", [ours, peer], rounds=3).measure()
    assert (row.ours, row.theirs, row.ratio, row.missed) == (3, 2, 1.5, True)


def test_writing_replaces_every_figure_and_no_prose():
    row = Row("job", "five arrays", "peer", 3e-6, 2e-6, 1.2, "s")
    before = "".join(path.read_text("utf-8") for path in page.PAGES)
    tables = {name: [row] for name in catalogue.TABLES}
    (after,) = page.with_figures([before], tables, "A machine.")

    assert "| job | five arrays | 3.00 µs | **1.50** peer |" in after
    assert "MISSED" in figures.line(row) and "MISSED" not in after
    assert set(re.findall(r"[\d.]+ [nµm]?s\b", after)) == {"3.00 µs"}
    prose = re.compile(r"<!-- figures.*?<!-- end -->", re.DOTALL).split
    assert prose(after) == prose(before)
    with pytest.raises(ValueError, match="storage"):
        page.with_figures([before.replace("figures: storage", "")], tables, "")


def test_the_chart_shows_each_time(tmp_path):
    names = ("a", "b", "c", "d")
    rows = [Row(name, "five arrays", "peer", 3e-6, 2e-3, None, "s") for name in names]
    chart.draw(rows, tmp_path / "chart.svg")
    texts = list(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert [texts.count(each) for each in ("3.00 µs", "2.00 ms", "peer")] == [4, 4, 4]


def test_the_machine_is_described_by_its_versions_and_no_path():
    description = machine.description()
    assert f"numpy {np.__version__}," in description
    assert "/" not in description
