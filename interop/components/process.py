"""Child processes, ports and waiting."""

import fcntl
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "interop"
LOOPBACK = "127.0.0.1"

Command = Sequence[str | Path]

# Every server is on loopback, so a proxy in the environment must not be used.
no_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def cache_entry(name: str) -> Iterator[Path]:
    """Gives a path in the cache to fill, and keeps tests in other processes from filling it at the same time."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def run(command: Command, cwd: Path | None = None, timeout_seconds: float = 600) -> str:
    """Runs a command to its end and gives its output. A failure carries the end of what it printed."""
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=timeout_seconds
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}")
    return done.stdout


@dataclass
class Service:
    """A process in the background, with its output in a file."""

    process: subprocess.Popen[bytes]
    log: Path

    def log_tail(self) -> str:
        return self.log.read_text(errors="replace")[-4000:]

    def wait_until(self, what: str, holds: Callable[[], object], timeout_seconds: float = 120) -> None:
        """Polls until the condition holds. A connection that fails counts as not yet."""
        deadline = time.monotonic() + timeout_seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if holds():
                    return
            except OSError:
                pass
            time.sleep(0.1)
        raise RuntimeError(f"gave up waiting until {what} (exit status {self.process.poll()}):\n{self.log_tail()}")


@contextmanager
def service(command: Command, log: Path) -> Iterator[Service]:
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
    try:
        yield Service(process, log)
    finally:
        process.kill()
        process.wait()
