"""Programs from conda-forge."""

from pathlib import Path

from components.process import cache_entry, run


def installed(package: str, version: str) -> Path:
    """Fetches a package once, and gives the folder that has its bin/."""
    with cache_entry(f"{package}-{version}") as prefix:
        if not any(prefix.glob(f"conda-meta/{package}-{version}*.json")):
            run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", f"{package}={version}"])
    return prefix
