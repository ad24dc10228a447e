"""The tests that need more than the lowest version that pyproject.toml allows."""

import importlib.metadata
import re

import pytest
from packaging.version import Version

# For a package and a version, the patterns of the ids of the tests that need it.
NEEDS = {
    # Features that the manual gives a version for.
    ("torch", "2.13"): [
        r"frameworks.*(compile|saved_export|test_export\b|torch.*export)",
        r"saved_program.*\[torch",
        r"traced_value_is_not_cached",
        r"agrees_with_numpy\[True-.*torch",
    ],
    ("jax", "0.4.35"): [
        r"test_jax_saving.*export",
        r"frameworks.*(symbolic|jax_export|saved_program.*\[jax)",
    ],
    # These call what the library itself gained later, or read its pickles from then.
    ("torch", "2.6"): ["what_torch_saved", "torch_load_trusts"],
    ("jax", "0.5"): [r"test_jax\.py.*control_flow_refuses"],
    ("jax", "0.8"): ["jax_integers.*the_fix_works", "an_integer_never_wraps"],
    ("jax", "0.10"): ["a_pickled_tree_definition", r"test_refusals\[value7"],
    ("numpy", "2"): [
        r"compat/test_release2.*(pickle|a_spec|another_value|each_sample|test_options)"
    ],
    ("pandas", "3.1"): ["a_data_frame_of_a_batch"],
    ("pydantic", "2.7"): ["dumping_by_the_value"],
}


def skip_what_needs_more(items):
    for (package, version), patterns in NEEDS.items():
        try:
            installed = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
        if Version(installed) < Version(version):
            for item in items:
                if any(re.search(pattern, item.nodeid) for pattern in patterns):
                    item.add_marker(pytest.mark.skip(f"needs {package} {version}"))
