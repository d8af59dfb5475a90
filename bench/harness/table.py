"""One accrue table in a scratch folder, and the timed commands on it."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from components import accrue
from components.process import LOOPBACK, free_ports, service
from harness import meter
from harness.meter import Cost
from harness.workload import Broker, Workload, emptied


class Table:
    """Has default settings, but for the sections given. Its dimensions are copied from a folder.

    The binary is this checkout's, unless one is given.
    """

    def __init__(
        self, folder: Path, definition: str, dimensions: Path, binary: Path | None = None, /, **sections: object
    ) -> None:
        self.binary = binary or accrue.binary()
        self.folder = emptied(folder)
        self.warehouse, self.state, self.log = folder / "warehouse", folder / "state", folder / "accrue.log"
        self.address = f"{LOOPBACK}:{free_ports(1)[0]}"
        self.config, self._definition = folder / "accrue.yaml", definition
        self.sections: dict[str, Any] = {"server": {"listen": self.address}}
        self.configure(**sections)
        self.summary: dict[str, Any] = {}
        for dimension in dimensions.glob("*.csv"):
            shutil.copy(dimension, folder)

    @classmethod
    def of(
        cls,
        folder: Path,
        workload: Workload,
        broker: Broker | None = None,
        binary: Path | None = None,
        /,
        **sections: object,
    ) -> "Table":
        if broker:
            sections["kafka"] = {"brokers": [broker.address], "start": "earliest"}
        return cls(folder, workload.definition, workload.folder, binary, **sections)

    def configure(self, **sections: object) -> None:
        """Adds or replaces sections, for the next command."""
        self.sections |= sections
        accrue.configure(self.config, self._definition, **self.sections)

    def backfill(self, clock: str, *paths: str | Path, **expected: int) -> Cost:
        """Times a backfill from start to exit. Its summary must have the expected counts."""
        command: list[str | Path] = [self.binary, "backfill", "-c", self.config, "--json", "--now", clock, *paths]
        self.log.unlink(missing_ok=True)
        since = time.perf_counter()
        with service(command, self.log) as started:
            cost = meter.until_exit(started, since)
        self.summary = json.loads(next(line for line in self.log.read_text().splitlines() if line.startswith("{")))
        if any(self.summary[name] != count for name, count in expected.items()):
            raise RuntimeError(f"expected {expected}, but the backfill says {self.summary}")
        return cost

    def load(self, workload: Workload) -> Cost:
        return self.backfill(workload.clock, *workload.files, applied=workload.events, rows=workload.orders)

    def consume(self, events: int) -> Cost:
        """Times `accrue run` from its start until it has read every event, published and exited."""
        with self.running() as (running, since):

            def has_read_all() -> bool:
                read = running.metric("accrue_consumer_records_total")
                # Asking takes CPU from accrue, so it waits for a third of the time that seems to be left.
                if 0 < read < events:
                    time.sleep(min((time.perf_counter() - since) * (events - read) / read / 3, 0.5))
                return read >= events

            poll(running, has_read_all, 0.02)
            running.process.terminate()
            return meter.until_exit(running, since)

    def readers_files(self) -> list[Path]:
        return list(self.warehouse.glob("dt=*/**/*.parquet"))

    @contextmanager
    def running(self) -> Iterator[tuple[accrue.Running, float]]:
        """Starts `accrue run` and also tells when. Leaving the block kills it, as kill -9 does."""
        command: list[str | Path] = [self.binary, "run", "-c", self.config]
        since = time.perf_counter()
        with service(command, self.log) as started:
            yield accrue.Running(started.process, started.log, self.address), since

    @contextmanager
    def ready(self) -> Iterator[tuple[accrue.Running, float]]:
        """As running, but waits until /readyz answers 200, and tells how many seconds that took."""
        with self.running() as (running, since):
            poll(running, lambda: running.get("/readyz") is not None, 0.01)
            yield running, time.perf_counter() - since


def poll(running: accrue.Running, holds: Callable[[], bool], every_seconds: float) -> None:
    """Finer than Service.wait_until, whose tenth of a second would show in the figures."""
    deadline = time.monotonic() + 1800
    while running.process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            if holds():
                return
        time.sleep(every_seconds)
    raise RuntimeError(f"gave up waiting for accrue (exit status {running.process.poll()}):\n{running.log_tail()}")
