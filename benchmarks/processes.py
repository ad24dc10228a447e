"""Runs Python in a fresh process."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.answers import require

ROOT = Path(__file__).parent.parent


def python(folder: Path, *arguments: str) -> str:
    """What the process prints. It must succeed."""
    # An installed package has its bytecode, so an editable one may keep some too.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    require(
        done.returncode == 0,
        f"python {' '.join(arguments)}: {done.stdout}{done.stderr}",
    )
    return done.stdout
