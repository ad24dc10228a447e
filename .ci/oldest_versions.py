"""Print a pin for the lowest version of each dependency that the project allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
print(*[each.replace(">=", "==") for each in project["project"]["dependencies"]])
