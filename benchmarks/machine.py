"""Describes the hardware and software that the figures come from."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

_PACKAGES = (
    "extgen numpy attrs datamodel-code-generator datasets dm-tree equinox flax gymnasium jax "
    "msgspec optree pyarrow pydantic safetensors tensordict tensorflow torch"
)


def description() -> str:
    """The processor, memory, system, Python and libraries; nothing that names the host."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    python = f"{platform.python_implementation()} {platform.python_version()}"
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES.split())
    return (
        f"Measured on {_processor()} ({_cores()} cores, {memory:.0f} GiB), "
        f"{platform.system()} {platform.machine()}, with {python}, {versions}."
    )


def _cores() -> int | None:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def _processor() -> str:
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return " ".join(line.partition(":")[2].split())
    return "an unnamed processor"
