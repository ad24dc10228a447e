"""Print a pin for the lowest version of each dependency, and of those of the named extras."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
extras = project["project"]["optional-dependencies"]
needed = [project["project"]["dependencies"], *[extras[name] for name in sys.argv[1:]]]
print(*[f"'{each.replace('>=', '==')}'" for listed in needed for each in listed])
