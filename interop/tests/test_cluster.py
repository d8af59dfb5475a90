"""Three instances share twelve shards through kills, pauses, joins and a lost disk, under load."""

import json
import os
import random
import re
import shutil
import signal
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import orders
import pytest
from faults import Job, now_millis
from tables import iceberg_in, published

from components import accrue, kafka, metastore, s3
from components.process import LOOPBACK, free_ports, service

SHARDS, TOKEN = 12, "interop-token"


@pytest.fixture
def broker(tmp_path_factory):
    with kafka.node(tmp_path_factory.mktemp("kafka")) as node:
        yield node


@pytest.fixture
def client(broker):
    with kafka.client(broker.address) as connected:
        yield connected


@pytest.fixture(params=["local", pytest.param("s3", marks=pytest.mark.full)])
def store(request, tmp_path_factory, monkeypatch):
    if request.param == "local":
        yield None
        return
    with s3.server(tmp_path_factory.mktemp("store")) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


class Cluster(ExitStack):
    def __init__(self, folder, definition, shards, **sections):
        super().__init__()
        self.folder, self.definition, self.shards, self.sections, self.up = folder, definition, shards, sections, {}
        (folder / "token").write_text(TOKEN)

    def config(self, name, address=f"{LOOPBACK}:0"):
        own = {"shards": self.shards, "state": {"dir": name}, "server": {"listen": address, "token_file": "token"}}
        return accrue.configure(self.folder / f"{name}.yaml", self.definition, **self.sections, **own)

    def start(self, name):
        address = f"{LOOPBACK}:{free_ports(1)[0]}"
        command = [accrue.binary(), "run", "-c", self.config(name, address)]
        started = self.enter_context(service(command, self.folder / f"{name}.log"))
        self.up[name] = accrue.Running(started.process, started.log, address, TOKEN)

    def kill(self, name):
        process = self.up.pop(name).process
        process.kill()
        process.wait()

    def pause(self, name):
        """Says whether that caught it exchanging folders, during which it holds a shard's lock."""
        process = self.up[name].process
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        locks = Path("/proc/locks").read_text()
        files = self.folder.glob("warehouse/_accrue/shard-*/lock")
        return any(re.search(rf" WRITE {process.pid} \S+:{file.stat().st_ino} ", locks) for file in files)

    def settle(self, *names):
        """Waits until just these instances share the work, and gives the shards of each."""
        first, found = self.up[names[0]], {}

        def settled():
            status = json.loads(first.get("/v1/status"))
            found.clear()
            found.update({instance["address"]: set(instance["shards"]) for instance in status["instances"]})
            return status["problem"] is None and set(found) == {self.up[name].address for name in names}

        first.wait_until(f"{names} share the shards", settled, 90)
        assert sorted(shard for shards in found.values() for shard in shards) == list(range(self.shards))
        return {name: found[self.up[name].address] for name in names}

    def wait(self):
        accrue.call("wait", "-c", self.config("command"), "--through", "now", "--timeout", "2m")

    def stop(self):
        for running in self.up.values():
            running.process.terminate()
        for running in self.up.values():
            assert running.process.wait(60) == 0, running.log_tail()


def downloaded(store, folder):
    """The files that readers are pointed at."""
    for shard in range(SHARDS):
        for path in store.get(f"table/_accrue/shard-{shard}/files.txt").decode().splitlines():
            key = path.removeprefix(f"{store.root}/")
            store.download(key, folder / key)
    return folder / "table"


def test_kills_pauses_joins_and_a_lost_disk(tmp_path, broker, client, store):
    seed = random.randrange(2**32)
    print("seed", seed)
    chance = random.Random(seed)
    for topic in orders.TOPICS:
        client.create_topic(topic.name, topic.partitions)
    definition, events = orders.generate(tmp_path)
    sink = {"flush_every": "2s", "location": f"{store.root}/table" if store else "warehouse"}
    shares = iter([events[i::48] for i in range(48)])

    with (
        Cluster(tmp_path, definition, SHARDS, kafka={"brokers": [broker.address]}, sink=sink) as cluster,
        ThreadPoolExecutor(1) as producer,
    ):
        loads = []

        def load():
            """Returns at a random moment of a load that goes on for some seconds."""
            for _ in range(6):
                loads.append(producer.submit(orders.produce, client, next(shares)))
            time.sleep(chance.uniform(0.2, 2.5))

        for name in "abc":
            cluster.start(name)
        load()
        before = cluster.settle("a", "b", "c")
        assert [len(shards) for shards in before.values()] == [4, 4, 4]

        load()
        cluster.kill("c")
        after = cluster.settle("a", "b")
        assert before["a"] < after["a"] and before["b"] < after["b"]

        load()
        shutil.rmtree(tmp_path / "c")
        cluster.start("c")
        before = cluster.settle("a", "b", "c")
        assert before["a"] < after["a"] and before["b"] < after["b"]

        # The paused one wakes with shards that others have claimed, flushed and cleaned up.
        load()
        if cluster.pause("a"):  # Its exchange could undo a later one, so that shard's readers must wait for it.
            load()
            logs = [cluster.up[name].log for name in "bc"]
            cluster.up["b"].wait_until("the lock is missed", lambda: any("cannot lock" in f.read_text() for f in logs))
        else:
            cluster.settle("b", "c")
            load()
            cluster.wait()
        cluster.up["a"].process.send_signal(signal.SIGCONT)
        cluster.settle("a", "b", "c")

        # A kill in the middle of the takeover that a join starts, and a restart before the group has noticed.
        load()
        cluster.start("d")
        time.sleep(chance.uniform(0, 1))
        cluster.kill("b")
        cluster.start("b")
        load()
        cluster.settle("a", "b", "c", "d")

        load()
        leaving = cluster.up.pop("d").process
        leaving.terminate()
        assert leaving.wait(60) == 0
        cluster.settle("a", "b", "c")
        for done in loads:
            done.result()
        assert next(shares, None) is None

        since = orders.now()
        cluster.wait()
        for key in chance.sample(sorted({event.fields["order_id"] for event in events}), 60):
            assert cluster.up["a"].row(key) == cluster.up["b"].row(key) == cluster.up["c"].row(key)
        with pytest.raises(urllib.error.HTTPError, match="401"):
            accrue.Running(leaving, tmp_path, cluster.up["a"].address).get("/peer/health")
        accrue.call("verify", "-c", cluster.config("command"))
        cluster.stop()
    location = downloaded(store, tmp_path) if store else tmp_path / "warehouse"
    orders.assert_table_holds(location, tmp_path, events, since)


@pytest.mark.full
def test_instances_that_start_together_share_a_metastore(tmp_path, tmp_path_factory, broker, client):
    job = Job(tmp_path, broker, client)
    job.make_topics(partitions=3)
    job.send(range(100))
    with metastore.running(tmp_path_factory.mktemp("metastore")) as hive:
        sink = {"flush_every": "1s", "metastore": hive.uri}
        with Cluster(tmp_path, job.definition, 6, kafka=job.kafka, sink=sink) as cluster:
            for name in "abc":
                cluster.start(name)
            cluster.settle("a", "b", "c")
            job.send(range(100, 200), partition=2)
            cluster.wait()
            accrue.call("verify", "-c", cluster.config("command"))
            cluster.stop()
        folders = [p["sd"]["location"].removeprefix("file:") for p in hive.ask("faults.orders").partitions]
    assert sorted(key for folder in folders for (key,) in published(folder).select("id").fetchall()) == list(range(200))


@pytest.mark.full
def test_instances_share_an_iceberg_table_through_a_kill(tmp_path, broker, client):
    job = Job(tmp_path, broker, client)
    job.make_topics(partitions=3)
    job.send(range(100))
    sink = {"flush_every": "1s", "format": "iceberg"}
    with Cluster(tmp_path, job.definition, 6, kafka=job.kafka, sink=sink) as cluster:
        for name in "abc":
            cluster.start(name)
        cluster.settle("a", "b", "c")
        job.send(range(100, 200), partition=2)
        cluster.kill("c")
        job.send(range(50, 150), at=now_millis() - 2 * 3_600_000)
        cluster.settle("a", "b")
        cluster.wait()
        rows = iceberg_in(tmp_path / "warehouse" / "iceberg").scan().to_arrow().to_pylist()
        accrue.call("verify", "-c", cluster.config("command"))
        cluster.stop()
    assert sorted(row["id"] for row in rows) == list(range(200))
    assert sorted(row["id"] for row in rows if row["is_late"]) == list(range(50, 150))


@pytest.mark.full
def test_one_machine_grows_to_two_that_outlast_their_broker(tmp_path, broker, client):
    job = Job(tmp_path, broker, client)
    job.make_topics(partitions=2)
    job.send(range(20))
    job.run_until(range(20))
    job.client.delete_records(job.create, 0, 20)
    job.send(range(20, 30))
    sink = {"flush_every": "1s", "location": "sharded"}
    with Cluster(tmp_path, job.definition, 4, kafka=job.kafka, sink=sink) as cluster:
        accrue.call("reshard", "-c", job.configure(), "--into", cluster.config("a"))
        cluster.start("a")
        cluster.start("b")
        cluster.settle("a", "b")

        history = tmp_path / "history.jsonl"
        history.write_text("".join(json.dumps({"id": i, "at": "2026-01-01 00:00:00"}) + "\n" for i in range(30, 40)))
        accrue.call("backfill", "-c", cluster.config("command"), f"{job.create}={history}")
        job.client.set_partitions(job.create, 3)
        job.send(range(40, 50), partition=2)
        broker.kill()
        broker.start()
        job.send(range(50, 60), partition=1)
        cluster.wait()
        cluster.stop()
    assert job.column("id", location="sharded") == list(range(60))
