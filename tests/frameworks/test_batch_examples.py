"""The replay buffer and detection examples, run as a user would run them."""

import importlib.util
import subprocess
import sys
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import extgen

EXAMPLES = Path(__file__).parents[2] / "example_specs"


def printed_by(name, folder):
    command = [sys.executable, "-B", EXAMPLES / name / "run.py"]
    lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    assert list(folder.iterdir()) == []
    return lines


@pytest.fixture
def load(monkeypatch):
    def load(name):
        monkeypatch.syspath_prepend(EXAMPLES / name)
        spec = importlib.util.spec_from_file_location(name, EXAMPLES / name / "run.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def cartpole_rows(count):
    """The example's experience, as plain tuples."""
    env = gymnasium.make("CartPole-v1")
    env.action_space.seed(0)
    obs, _ = env.reset(seed=0)
    for _ in range(count):
        action = env.action_space.sample()
        next_obs, reward, terminated, _, _ = env.step(action)
        yield obs, action, reward, next_obs, terminated
        obs = env.reset()[0] if terminated else next_obs


@pytest.mark.parametrize(("added", "kept"), [(3, [0, 1, 2]), (7, [5, 6, 2, 3, 4])])
def test_the_replay_buffer_keeps_the_latest_steps(load, added, kept):
    run = load("replay_buffer")
    buffer = run.ReplayBuffer(5, 4, run.ENV)
    for step in islice(run.play(0), added):
        buffer.add(step)
    columns = zip(*cartpole_rows(added), strict=True)
    for leaf, column in zip(extgen.nest.flatten(buffer.contents), columns, strict=True):
        np.testing.assert_array_equal(leaf, np.array(column)[kept])


def test_the_replay_buffer_runs(tmp_path):
    final = np.array([row[-1] for row in cartpole_rows(1500)])
    kept = np.concatenate([final[1000:], final[500:1000]])
    sampled = kept[np.random.default_rng(0).integers(1000, size=32)]
    assert printed_by("replay_buffer", tmp_path) == [
        f"kept 1000 steps, {kept.sum()} of them final",
        f"sampled obs (32, 4), mean target {np.mean(1 + 9.9 * ~sampled):.2f}",
        "mapped 1000 steps of CartPole-v1",
        "the same seed samples the same batch: True",
    ]


def test_detection_runs(load, tmp_path):
    dataset = load("detection").Rectangles()
    expected = []
    for start in (0, 4, 8):
        boxes = [dataset[start + number].boxes.numpy() for number in range(4)]
        counts = [len(each) for each in boxes]
        left, top, right, bottom = np.concatenate(boxes).T
        assert len(set(counts)) > 1
        expected.append(
            f"from {start:03}.png: boxes (4, {max(counts)}, 4), real {counts}, "
            f"mean area {np.mean((right - left) * (bottom - top)):.1f}"
        )
    assert printed_by("detection", tmp_path) == expected


def test_detection_marks_its_padding(load):
    run = load("detection")
    batch = run.collate([run.Rectangles()[number] for number in range(4)])
    assert not batch.is_real.all()
    assert (batch.is_real == (batch.scenes.labels != run.IGNORED)).all()
