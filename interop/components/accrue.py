"""The accrue binary, built from this checkout."""

import json
import os
import re
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from components.process import LOOPBACK, ROOT, Service, cache_entry, free_ports, no_proxy, run, service

RELEASE = "4fd1c06"


@cache
def binary() -> Path:
    """The one that ACCRUE_BINARY names, or else a new build."""
    if given := os.environ.get("ACCRUE_BINARY"):
        return Path(given)
    with cache_entry("accrue") as built:
        _build(ROOT, built)
    return built


@cache
def released() -> Path:
    """The last build that wrote format 1: the one that ACCRUE_RELEASED names, or else one from git's history."""
    if given := os.environ.get("ACCRUE_RELEASED"):
        return Path(given)
    with cache_entry(f"accrue-{RELEASE}") as built, tempfile.TemporaryDirectory() as folder:
        if not built.exists():
            run(["git", "archive", f"--output={folder}/source.tar", RELEASE], cwd=ROOT)
            run(["tar", "-xf", "source.tar"], cwd=Path(folder))
            _build(Path(folder), built, "-pgo=off")  # its speed does not matter, and the profile costs minutes
    return built


def _build(source: Path, built: Path, *flags: str) -> None:
    run(["env", "CGO_ENABLED=0", "go", "build", *flags, "-o", built, "./cmd/accrue"], cwd=source)


def call(*arguments: str | Path) -> str:
    return run([binary(), *arguments])


def configure(path: Path, definition: str, **sections: object) -> Path:
    """Writes a definition with further top-level sections. JSON is YAML."""
    added = "".join(f"{name}: {json.dumps(section, ensure_ascii=False)}\n" for name, section in sections.items())
    path.write_text(f"{definition}\n{added}", encoding="utf-8")
    return path


@dataclass
class Running(Service):
    address: str
    token: str | None = None

    def get(self, path: str) -> str:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(f"http://{self.address}{path}", headers=headers)
        with no_proxy.open(request, timeout=10) as response:
            return str(response.read(), "utf-8")

    def row(self, key: object) -> Any:
        return json.loads(self.get(f"/v1/rows/{key}"))["row"]

    def metric(self, name: str, label: str = "") -> float:
        """The sum of a metric's series that have the label. A metric with no series is NaN, which equals nothing."""
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics"), re.MULTILINE)
        values = [float(value) for labels, value in series if label in labels]
        return sum(values) if values else float("nan")


@contextmanager
def running(folder: Path, definition: str, **sections: object) -> Iterator[Running]:
    """Starts `accrue run` and waits until it is ready. Leaving the block kills it, as kill -9 does."""
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    config = configure(folder / "accrue.yaml", definition, server={"listen": address}, **sections)
    with service([binary(), "run", "-c", config], folder / "accrue.log") as started:
        accrue = Running(started.process, started.log, address)
        accrue.wait_until("accrue is ready", lambda: accrue.get("/readyz") is not None)
        yield accrue
