"""The tests that need more than the lowest version that pyproject.toml allows."""

import importlib.metadata
import re

import pytest
from packaging.version import Version

# A package, the version from which the tests pass, and patterns of their ids.
NEEDS = [
    # Features that the manual gives a version for.
    (
        "torch",
        "2.13",
        r"frameworks.*(compile|saved_export|test_export\b|torch.*export)",
    ),
    (
        "torch",
        "2.13",
        r"saved_program.*\[torch|traced_value_is_not_cached|agrees_with_numpy\[True-.*torch",
    ),
    (
        "jax",
        "0.4.35",
        r"test_jax_saving.*export|symbolic|jax_export|saved_program.*\[jax",
    ),
    # These use what the library itself gained later.
    ("torch", "2.6", r"what_torch_saved|torch_load_trusts"),
    ("jax", "0.5", r"test_jax\.py.*control_flow_refuses"),
    ("jax", "0.8", r"jax_integers.*the_fix_works|an_integer_never_wraps"),
    ("jax", "0.10", r"a_pickled_tree_definition|test_refusals\[value7"),
    ("pandas", "3.1", r"a_data_frame_of_a_batch"),
    ("pydantic", "2.7", r"dumping_by_the_value"),
]


def skip_what_needs_more(items):
    for package, version, pattern in NEEDS:
        try:
            installed = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
        if Version(installed) < Version(version):
            for item in items:
                if re.search(pattern, item.nodeid):
                    item.add_marker(pytest.mark.skip(f"needs {package} {version}"))
