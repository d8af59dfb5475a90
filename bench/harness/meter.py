"""Wall time, CPU time, peak memory and writes of child processes. Linux only."""

import os
import re
import select
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from components.process import Command, Service


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    broker_cpu_seconds: float = 0


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def peak_bytes(pid: int) -> int:
    """Not getrusage's figure, which starts at the size of the parent. It is 0 once the process has exited."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


@dataclass
class Usage:
    """What a running process has used so far, or between two readings."""

    cpu_seconds: float
    # Written to disks, in whole pages. Sockets are left out.
    written_bytes: int

    @classmethod
    def of(cls, pid: int) -> "Usage":
        process = psutil.Process(pid)
        return cls(cpu_seconds(process), process.io_counters().write_bytes)

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(self.cpu_seconds - earlier.cpu_seconds, self.written_bytes - earlier.written_bytes)


def size_bytes(paths: Iterable[Path]) -> int:
    """The total of the files among some paths."""
    return sum(path.stat().st_size for path in paths if path.is_file())


def until_exit(started: Service, since: float) -> Cost:
    """Waits for a process to succeed, and gives the cost of its whole life."""
    pid, peak = started.process.pid, 0
    with open(os.pidfd_open(pid)) as exited:
        while True:
            peak = max(peak, peak_bytes(pid))
            if select.select([exited], [], [], 0.02)[0]:
                break
    wall = time.perf_counter() - since
    _, status, usage = os.wait4(pid, 0)
    started.process.returncode = os.waitstatus_to_exitcode(status)
    if status != 0:
        raise RuntimeError(f"exit status {started.process.returncode}:\n{started.log_tail()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak)


def between_marks(command: Command, log: Path, broker: psutil.Process | None = None) -> Cost:
    """Runs a peer, which prints "start" and later "stop", and each time waits for a byte of input."""
    with _peer(command, log) as peer:
        process = peer.process
        assert process.stdin and process.stdout
        readings: list[tuple[float, float, float]] = []
        for mark in (b"start\n", b"stop\n"):
            if mark not in process.stdout:
                raise RuntimeError(f"the peer ended early; see {log}:\n{peer.log_tail()}")
            marked, members = time.perf_counter(), family(process.pid)
            used = cpu_seconds(*members), cpu_seconds(broker) if broker else 0
            peak = max(peak_bytes(member.pid) for member in members)
            # Reading the meters takes milliseconds, which must fall outside the interval at both ends.
            readings.append((marked if readings else time.perf_counter(), *used))
            process.stdin.write(b"\n")
            process.stdin.flush()
        process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"the peer failed; see {log}:\n{peer.log_tail()}")
    wall, cpu, broker_cpu = (stop - start for start, stop in zip(*readings, strict=True))
    return Cost(wall, cpu, peak, broker_cpu)


@contextmanager
def _peer(command: Command, log: Path) -> Iterator[Service]:
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            yield Service(process, log)
        finally:
            if process.poll() is None:
                for member in family(process.pid):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
