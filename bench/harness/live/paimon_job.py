"""Flink following Kafka into a Paimon table that has the stream's history, with compaction on."""

import json
import shutil
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from components.process import LOOPBACK, Service, free_ports, run, service
from harness import jvm, rows
from harness.contestants.flink import Setup
from harness.live.stream import Stream
from harness.workload import Broker, emptied

# Paimon's manual advises 200 MB to 1 GB for a bucket, and a writer for each. Its other options are the defaults.
TABLE: dict[str, object] = {"bucket": 1}
ONE_TASK: dict[str, object] = {"parallelism.default": 1}
# The broker gathers records for up to half a second, which saves Flink a request for each.
SOURCE: dict[str, object] = {"scan.startup.mode": "timestamp", "properties.fetch.min.bytes": 64 << 10}
HEAP = "2g"

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Job(Service):
    address: str
    warehouse: Path

    def _ask(self, path: str, body: bytes | None = None) -> Any:
        with _direct.open(f"http://{self.address}{path}", body, timeout=60) as response:
            return json.load(response)

    def is_running(self) -> bool:
        jobs = self._ask("/jobs/overview")["jobs"]
        return bool(jobs) and 0 < jobs[0]["tasks"]["running"] == jobs[0]["tasks"]["total"]

    def checkpoint(self) -> None:
        """Takes one out of turn. Paimon commits just after it."""
        path = f"/jobs/{self._ask('/jobs')['jobs'][0]['id']}/checkpoints"
        request = self._ask(path, b"{}")["request-id"]
        while self._ask(f"{path}/{request}")["status"]["id"] != "COMPLETED":
            time.sleep(0.03)

    def snapshots(self, kind: str) -> int:
        """How many the table has of a kind: APPEND or COMPACT."""
        files = self.warehouse.glob("default.db/orders/snapshot/snapshot-*")
        return sum(json.loads(file.read_text())["commitKind"] == kind for file in files)


def _history(stream: Stream) -> Path:
    """Gives a warehouse with the stream's history, which is made once and kept beside the stream."""
    kept = stream.folder / "paimon"
    if not kept.exists():
        draft = emptied(stream.folder / "paimon.draft")
        with rows.database() as db:
            paths = {"events": list(map(str, stream.history)), "rows": str(draft / "history.json.zst")}
            db.execute((jvm.PEERS / "history.sql").read_text(), paths)
        batch = ONE_TASK | {"execution.runtime-mode": "batch", "table.dml-sync": "true"}
        run(Setup("paimon-history", HEAP, batch, TABLE).command(draft, {}), timeout_seconds=3600)
        (draft / "warehouse").rename(kept)
        shutil.rmtree(draft)
    return kept


@contextmanager
def following(folder: Path, stream: Stream, broker: Broker, commit_seconds: int) -> Iterator[Job]:
    """Starts the job, which reads what is sent from now on. Leaving the block kills it."""
    warehouse, (port,) = emptied(folder) / "warehouse", free_ports(1)
    shutil.copytree(_history(stream), warehouse)
    settings = ONE_TASK | {"execution.checkpointing.interval": f"{commit_seconds}s", "rest.bind-port": port}
    source = SOURCE | {
        "scan.startup.timestamp-millis": int(1000 * time.time()),
        "properties.bootstrap.servers": broker.address,
    }
    with service(Setup("paimon", HEAP, settings, TABLE).command(folder, source), folder / "peer.log") as started:
        job = Job(started.process, started.log, f"{LOOPBACK}:{port}", warehouse)
        job.wait_until("Flink's tasks run", job.is_running, 600)
        yield job
