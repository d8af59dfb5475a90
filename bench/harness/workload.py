"""Generated orders, in files and in Kafka."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import psutil
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from components import accrue, java, kafka
from components.process import service

DAYS = 30
# Long enough ago for every event to have happened, and not so long that close_after ends the open orders.
AGE = timedelta(days=90)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


@dataclass(frozen=True)
class Workload:
    folder: Path
    orders: int
    events: int
    end: str

    @property
    def clock(self) -> str:
        return f"{date.fromisoformat(self.end) + AGE} 00:00:00"

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    @property
    def definition(self) -> str:
        return (self.folder / "accrue.yaml").read_text()


def _generate(orders: int, end: str, *flags: str | Path) -> int:
    said = accrue.call("generate", "--orders", str(orders), "--days", str(DAYS), "--end", end, *flags)
    return int(re.findall(r"[\d,]+", said)[0].replace(",", ""))


def in_files(folder: Path, orders: int, *flags: str, age: timedelta = AGE) -> Workload:
    """Generates the files, unless the folder has them from before."""
    facts = folder / "workload.json"
    if not facts.exists():
        end = str(date.today() - timedelta(days=1) - age)  # a day to spare, as the host's zone may differ
        events = _generate(orders, end, "--out", emptied(folder), *flags)
        facts.write_text(json.dumps({"orders": orders, "events": events, "end": end}))
    return Workload(folder, **json.loads(facts.read_text()))


@dataclass(frozen=True)
class Broker:
    address: str
    process: psutil.Process

    @property
    def client_settings(self) -> dict[str, str | int | float | bool]:
        return {"bootstrap.servers": self.address, "enable.metrics.push": False, "log_level": 3}

    def create_topics(self, names: Iterable[str]) -> None:
        """Each has four partitions, and takes records of up to 2 MB."""
        admin = AdminClient(self.client_settings)
        topics = [NewTopic(name, 4, config={"max.message.bytes": "2000000"}) for name in names]
        for creation in admin.create_topics(topics).values():
            creation.result()

    def delete_topics(self, prefix: str) -> None:
        admin = AdminClient(self.client_settings)
        if names := [name for name in admin.list_topics(timeout=30).topics if name.startswith(prefix)]:
            for deletion in admin.delete_topics(names).values():
                deletion.result()


@contextmanager
def new_broker(folder: Path) -> Iterator[Broker]:
    others = set(psutil.Process().children())
    with kafka.broker(emptied(folder)) as address:
        (process,) = set(psutil.Process().children()) - others
        yield Broker(address, process)


@contextmanager
def in_kafka(folder: Path, workload: Workload) -> Iterator[Broker]:
    """Runs a broker that holds the workload. One that was loaded before is started again on its old ports."""
    loaded = folder / "loaded-at"
    if loaded.exists():
        (folder / "kafka.log").unlink()
        with service(java.command("kafka", "kafka.Kafka", folder / "server.properties"), folder / "kafka.log") as old:
            old.wait_until("Kafka has started", lambda: "Kafka Server started" in old.log.read_text(), 600)
            yield Broker(loaded.read_text(), psutil.Process(old.process.pid))
        return
    with new_broker(folder) as broker:
        if _generate(workload.orders, workload.end, "--brokers", broker.address) != workload.events:
            raise RuntimeError(f"Kafka got other events than {workload.folder} has; use a new --work folder")
        loaded.write_text(broker.address)
        yield broker
