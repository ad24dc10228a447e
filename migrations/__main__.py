"""Reports how many classes of each package convert with no edit. See docs/migrating.md."""

import argparse
import contextlib
import os
import sys
import tempfile
import warnings
from importlib import metadata
from pathlib import Path

from migrations.discovery import census
from migrations.instances import real_instances
from migrations.trial import Outcome, try_classes

_PASS_MARK = 0.9
_COLUMNS = (
    *("Package", "Classes", "Build and import"),
    *("Checked: real", "Checked: made", "Pass"),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m migrations", description=__doc__)
    parser.add_argument("packages", nargs="+", metavar="PACKAGE")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="look in every Nth module"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the stubs here")
    arguments = parser.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    warnings.simplefilter("ignore")

    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        sys.path.insert(0, str(folder))
        with contextlib.chdir(folder):
            results = {p: _try_package(p, arguments.every) for p in arguments.packages}

    everything = [each for outcomes in results.values() for each in outcomes]
    print(f"\n| {' | '.join(_COLUMNS)} |\n{'|---' * len(_COLUMNS)}|")
    for package, outcomes in results.items():
        print(_row(f"{package} {metadata.version(package)}", outcomes))
    print(_row("All", everything))
    failed = [each for each in everything if each.failure]
    is_enough = len(failed) <= (1 - _PASS_MARK) * len(everything)
    return 0 if everything and is_enough and all(f.excuse for f in failed) else 1


def _try_package(package: str, every: int) -> list[Outcome]:
    classes, unimportable = census(package, every)
    print(
        f"{package}: {len(classes)} classes, {len(unimportable)} modules do not import"
    )
    real = real_instances(package)
    outcomes = []
    for module in dict.fromkeys(cls.__module__ for cls in classes):
        for each in try_classes([c for c in classes if c.__module__ == module], real):
            outcomes.append(each)
            if each.failure:
                mark = each.excuse or "NO TODO SAYS WHY"
                subject = f"{module}:{each.cls.__qualname__}"
                print(
                    f"  {subject} ({each.stub.name})\n    {each.failure}\n    {mark}",
                    flush=True,
                )
    return outcomes


def _row(title: str, outcomes: list[Outcome]) -> str:
    passed = sum(not each.failure for each in outcomes)
    cells = (
        title,
        len(outcomes),
        sum(each.imports for each in outcomes),
        sum(each.instance == "real" for each in outcomes),
        sum(each.instance == "made" for each in outcomes),
        f"{passed} ({passed / max(len(outcomes), 1):.1%})",
    )
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    sys.exit(main())
