"""A small table to put through faults, and ways to reach into its broker's log."""

import json
import shutil
import signal
import struct
import time
from contextlib import contextmanager, suppress

import duckdb
from tables import published

from components import accrue
from components.process import LOOPBACK, free_ports, service

ACCEPT = "--accept-data-loss"
LAG = "accrue_consumer_lag_records"

DEFINITION = """\
table: faults.orders
timezone: UTC
milestones:
  - {name: create, topic: NAME.create, time: at}
  - {name: sign, topic: NAME.sign, time: at, final: true}
columns:
  - {name: id, type: bigint, key: true}
  - {name: create_time, milestone: create}
  - {name: stamp, type: timestamp, from: create, field: $time}
  - {name: is_late, overdue: {from: create, to: sign, after: 1h}}
partitions:
  - {name: dt, column: create_time, grain: month}
"""


def now_millis():
    return time.time_ns() // 1_000_000


class Job:
    """A small table with two topics of its own. Its rows should be the ids that were sent."""

    def __init__(self, folder, broker, client):
        self.folder, self.broker, self.client = folder, broker, client
        self.create, self.sign = f"{folder.name}.create", f"{folder.name}.sign"
        self.definition = DEFINITION.replace("NAME", folder.name)
        self.kafka = {"brokers": [broker.address]}
        client.begin("none", transaction=False)

    def make_topics(self, partitions=1, settings=None):
        self.client.create_topic(self.create, partitions, settings)
        self.client.create_topic(self.sign, 1)

    def send(self, ids, *, topic=None, at=None, key=None, partition=0, millis=None, padding=0):
        at = at or now_millis()
        for i in ids:
            event = json.dumps({"id": i, "at": at, "padding": "x" * padding})
            self.client.send(topic or self.create, key or str(i), event, partition=partition, millis=millis)
        self.client.flush()

    def configure(self, **sections):
        sections = {"kafka": self.kafka, "sink": {"flush_every": "1s"}} | sections
        return accrue.configure(self.folder / "accrue.yaml", self.definition, **sections)

    @contextmanager
    def run(self, *flags):
        """Does not wait until it is ready, as it may be about to stop."""
        address, log = f"{LOOPBACK}:{free_ports(1)[0]}", self.folder / "accrue.log"
        log.unlink(missing_ok=True)
        with service(
            [accrue.binary(), "run", "-c", self.configure(server={"listen": address}), *flags], log
        ) as started:
            yield accrue.Running(started.process, log, address)

    def column(self, name, where="true", location="warehouse"):
        return sorted(value for (value,) in published(self.folder / location).filter(where).select(name).fetchall())

    def wait_for(self, running, ids, where="true"):
        def holds():
            with suppress(duckdb.IOException):  # there is no file yet, or the query raced a flush
                return self.column("id", where) == sorted(ids)

        running.wait_until(f"the table holds just these {len(ids)} ids", holds, 60)

    def run_until(self, ids, *flags):
        with self.run(*flags) as running:
            running.wait_until("it is consuming", lambda: "consuming" in running.log_tail())
            running.wait_until("the topics are read", lambda: running.metric(LAG) == 0)
            self.wait_for(running, ids)
            running.process.terminate()
            assert running.process.wait(60) == 0, running.log_tail()
            return running.log.read_text()

    def replay(self, *flags):
        """Replays the topics into a new table, and gives its ids."""
        shutil.rmtree(self.folder / "replay", ignore_errors=True)
        config = self.configure(state={"dir": "replay/state"}, sink={"location": "replay/table"})
        accrue.call("backfill", "-c", config, *flags)
        return sorted(i for (i,) in published(self.folder / "replay/table").select("id").fetchall())

    def assert_loss_is_accepted(self, loss, ids):
        """Each start is refused until the loss has been accepted once. The table then holds these ids, and goes on."""
        with self.run() as running:
            assert_stops(running, loss)
        assert loss in self.run_until(ids, ACCEPT)
        shutil.rmtree(self.folder / "state")
        self.send([999_999])
        self.run_until([*ids, 999_999])

    def segments(self):
        return sorted((self.broker.logs / f"{self.create}-0").glob("*.log"))

    def batches(self):
        """The file, position and record count of each batch in the create topic's first partition."""
        for segment in self.segments():
            data, position = segment.read_bytes(), 0
            while position + 61 <= len(data):
                length, count = struct.unpack_from(">8xi45xi", data, position)
                yield segment, position, count
                position += 12 + length

    def damage(self, batch, at, data):
        segment, position, _ = list(self.batches())[batch]
        with segment.open("r+b") as file:
            file.seek(position + at)
            file.write(data)


def assert_stops(running, loss):
    assert running.process.wait(40) == 1, running.log_tail()
    assert loss in running.log_tail() and f"`accrue run {ACCEPT}`" in running.log_tail()


@contextmanager
def paused(running):
    running.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)  # the broker answers the fetch that is waiting
    yield
    running.process.send_signal(signal.SIGCONT)
