"""Times extgen beside its peers, after checking that they all give the same answers."""

import argparse
import os

from benchmarks import catalogue, figures


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", action="extend", choices=catalogue.NAMES)
    parser.add_argument("--targets", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    for name in options.only or catalogue.NAMES:
        for case in catalogue.cases(name, options.targets):
            case.check()
            print(f"{case.operation}, {case.workload}")
            for row in case.measure():
                print(figures.line(row), flush=True)


if __name__ == "__main__":
    main()
