"""The replay buffer and detection examples, run as a user would run them."""

import importlib.util
import subprocess
import sys
from itertools import islice
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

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


def test_detection_resumes_on_two_processes_as_one_trains(load, tmp_path_factory):
    run, folder = load("detection"), tmp_path_factory.mktemp("scenes")
    for rank in (1, 0, 1):
        run.write(rank, folder)
    scenes, held_out = run.split(folder)
    by_id = sorted(scenes + held_out, key=lambda scene: scene.id)
    assert by_id == [run.draw(number) for number in range(40)]
    assert scenes.column("image")[0]["bytes"].as_py().startswith(b"\x89PNG")
    torch.manual_seed(0)
    model = run.Classifier()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    steps = []
    for epoch in range(3):
        options = {"seed": epoch, "collate": run.collate, "world_size": 2}
        passes = [scenes.batches(4, rank=rank, **options) for rank in range(2)]
        for batches in zip(*passes, strict=True):
            loss = sum(cross_entropy(model(b).logits.mT, b.labels) for b in batches) / 2
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            steps.append(loss.item())

    lines = printed_by("detection", tmp_path_factory.mktemp("empty"))
    assert lines.pop(6) == "stopped"
    losses = [float(line.split()[-1]) for line in lines[:12]]
    assert losses == pytest.approx(steps, abs=1e-3) and losses[-1] < losses[0] / 2
    assert [line.partition(":")[0] for line in lines[12:]] == [
        f"{scene.file}, id {scene.id}" for scene in held_out
    ]


def test_detection_marks_its_padding(load):
    run = load("detection")
    scenes = [run.draw(number) for number in range(4)]
    batch = extgen.to(run.collate(scenes), "cpu")
    is_real = batch.labels != run.PADDING
    assert not is_real.all()
    assert is_real.sum(dim=1).tolist() == [len(scene.labels) for scene in scenes]
    assert batch.file.tolist() == ["000.png", "001.png", "002.png", "003.png"]
