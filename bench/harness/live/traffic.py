"""A loaded table under `accrue run`, and ways to feed it the rest of the stream."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from components import accrue
from harness import meter
from harness.live.session import Build, Record, Session
from harness.live.stream import ZONE, Stream
from harness.meter import Cost, Usage
from harness.table import Table, poll

FLUSHES, RECORDS = "accrue_flush_duration_seconds_count", "accrue_consumer_records_total"
QUIET_SECONDS, QUIET_TRIES = 3, 10


@dataclass
class Traffic:
    session: Session
    table: Table
    running: accrue.Running
    flushes: int = 0
    sent: int = 0
    _manifests: set[str] = field(default_factory=set)

    def flush(self, records: list[Record]) -> None:
        """Sends records, and returns just after the next flush."""
        self.session.send(records)
        self.sent += len(records)
        # Asking for metrics costs the process CPU, so that waits until a commit shows in the folder.
        poll(self.running, lambda: bool(self._list_manifests() - self._manifests), 0.003)
        time.sleep(0.01)
        poll(self.running, self._has_flushed, 0.02)
        self._manifests = self._list_manifests()

    def await_records(self) -> None:
        """Returns once all that was sent has been read, and fails unless all of it was applied."""
        poll(self.running, lambda: self.running.metric(RECORDS) >= self.sent, 0.02)
        if (applied := self.running.metric(RECORDS, "applied")) != self.sent:
            raise RuntimeError(f"of {self.sent} records, {applied:.0f} were applied")
        if self.running.metric("accrue_flush_failures_total") > 0:
            raise RuntimeError(f"a flush failed:\n{self.running.log_tail()}")

    def settle(self) -> None:
        """Returns just after a flush that has all that was sent."""
        self.await_records()
        self._has_flushed()
        for _ in range(2):  # the first may have begun before the last record came
            poll(self.running, self._has_flushed, 0.02)
        self._manifests = self._list_manifests()

    def trickle(self, records: list[Record], stream: Stream) -> None:
        """Sends records one at a time, at the stream's mean rate."""

        def paced() -> Iterator[Record]:
            start = time.monotonic()
            for i, record in enumerate(records, 1):
                time.sleep(max(0, start + 60 * i / stream.events_a_minute - time.monotonic()))
                yield record

        self.session.send(paced())
        self.sent += len(records)

    def stop(self) -> Cost:
        """Has the process flush, publish and exit. Gives the CPU and memory of its whole life."""
        self.running.process.terminate()
        return meter.until_exit(self.running, time.perf_counter())

    def _list_manifests(self) -> set[str]:
        names = os.listdir(self.table.warehouse / "_accrue" / "shard-0" / "manifests")
        return {name for name in names if ".draft-" not in name}

    def _has_flushed(self) -> bool:
        before, self.flushes = self.flushes, int(self.running.metric(FLUSHES))
        return self.flushes > before


def loaded(
    session: Session, build: Build, stream: Stream, sink: dict[str, str], *, older: bool = False, name: str = "table"
) -> Table:
    """Backfills the stream's history into a new table."""
    files = [*stream.history, *(stream.older if older else [])]
    sections = {"kafka": session.kafka(stream.topics, "latest"), "sink": sink | {"success_after": stream.span(1)}}
    table = Table(session.scratch / name, stream.definition, stream.folder, build.binary, **sections)
    table.backfill(f"{datetime.now(ZONE):%Y-%m-%d %H:%M:%S}", *files, rejected=0)
    os.sync()
    return table


@contextmanager
def traffic(session: Session, table: Table, **sink: str) -> Iterator[Traffic]:
    """Runs a table, with any settings of the sink changed, and waits until it has flushed and is quiet."""
    table.configure(sink=table.sections["sink"] | sink)
    with table.ready() as (running, _):
        poll(running, lambda: running.metric(FLUSHES) > 0, 0.02)
        _await_quiet(running.process.pid)
        yield Traffic(session, table, running)


def _await_quiet(pid: int) -> None:
    """A second after its start the process reads its table for the page. A short flush_every may never let it rest."""
    for _ in range(QUIET_TRIES):
        before = Usage.of(pid)
        time.sleep(QUIET_SECONDS)
        if (Usage.of(pid) - before).cpu_seconds < 0.1 * QUIET_SECONDS:
            return
