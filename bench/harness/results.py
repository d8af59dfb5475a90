"""results.json: every run of every job, kept between invocations."""

import os
import platform
import re
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from pydantic import TypeAdapter

from harness.measures.figure import Figure
from harness.meter import Cost


@dataclass
class Entry:
    events: int
    runs: list[Cost]
    columns_agreed: int


@dataclass
class FormatEntry:
    title: str
    keys: str
    input_bytes: int
    events: int
    runs: list[Cost]


def _machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = names[0] if names else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {cpu}, {psutil.virtual_memory().total / 2**30:.0f} GiB"


@dataclass
class Results:
    orders: int
    machine: str = field(default_factory=_machine)
    # The commit at which each job last ran.
    commits: dict[str, str] = field(default_factory=dict)
    contestants: dict[str, Entry] = field(default_factory=dict)
    measures: dict[str, list[Figure]] = field(default_factory=dict)
    formats: list[FormatEntry] = field(default_factory=list)

    @staticmethod
    def load(file: Path) -> "Results":
        return TypeAdapter(Results).validate_json(file.read_bytes())

    def save(self, file: Path) -> None:
        file.write_bytes(TypeAdapter(Results).dump_json(self, indent=1))

    def forget(self, name: str) -> None:
        """So that a job that fails leaves no older figure in its place."""
        for kept in (self.commits, self.contestants, self.measures):
            kept.pop(name, None)
        if name == "formats":
            self.formats = []
