"""A disk that is really full or read-only, under the state folder and under the warehouse. Mounting one needs root."""

import subprocess
import time
from contextlib import suppress

import orders
import pytest

from components import accrue, kafka
from components.process import run


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with kafka.broker(tmp_path_factory.mktemp("kafka")) as address, kafka.client(address) as client:
        for topic in orders.TOPICS:
            client.create_topic(topic.name, topic.partitions)
        yield {"brokers": [address], "start": "latest"}, client


class Disk:
    def __init__(self, path):
        self.path = path

    def fill(self):
        with suppress(OSError), open(self.path / "_ballast", "wb", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass

    def empty(self):
        (self.path / "_ballast").unlink()

    def protect(self):
        # It is refused while a file is open for writing, as one is for a moment in each flush.
        while subprocess.run(["mount", "-o", "remount,ro", self.path], capture_output=True, check=False).returncode:
            time.sleep(0.05)

    def unprotect(self):
        run(["mount", "-o", "remount,rw", self.path])


@pytest.fixture
def shop(tmp_path):
    return orders.generate(tmp_path)


@pytest.fixture
def disk(tmp_path, shop, request):
    path = tmp_path / request.param
    path.mkdir()
    run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", path])
    yield Disk(path)
    run(["umount", path])


@pytest.mark.parametrize(
    ("disk", "spoil", "repair", "message"),
    [
        ("warehouse", Disk.fill, Disk.empty, "no space left on device"),
        pytest.param("warehouse", Disk.protect, Disk.unprotect, "read-only file system", marks=pytest.mark.full),
    ],
    indirect=["disk"],
)
def test_run_waits_for_room_and_loses_nothing(tmp_path, shop, broker, disk, spoil, repair, message):
    brokers, client = broker
    definition, events = shop
    since = orders.now()
    with accrue.running(tmp_path, definition, kafka=brokers, sink={"flush_every": "1s"}) as running:
        orders.produce(client, events[::2])
        accrue.call("wait", "-c", tmp_path / "accrue.yaml", "--through", "now", "--timeout", "2m")
        spoil(disk)
        orders.produce(client, events[1::2])
        running.wait_until("the failure is logged", lambda: message in running.log.read_text())
        assert str(disk.path) in running.log_tail()
        failures = running.metric("accrue_flush_failures_total")
        time.sleep(3)
        assert running.metric("accrue_flush_failures_total") <= failures + 2 * 3  # flushes and publications
        assert running.row(next(e.fields["order_id"] for e in events if e.topic.milestone == "create"))
        repair(disk)
        accrue.call("wait", "-c", tmp_path / "accrue.yaml", "--through", "now", "--timeout", "2m")
    accrue.call("verify", "-c", tmp_path / "accrue.yaml")
    orders.assert_table_holds(tmp_path / "warehouse", tmp_path, events, since)


@pytest.mark.parametrize("disk", ["state"], indirect=True)
def test_small_flushes_go_on_without_room_for_the_state(tmp_path, shop, broker, disk):
    """Their changes to the state stay in memory, and the checkpoint makes up for those that are never saved."""
    brokers, client = broker
    definition, events = shop
    since, sections = orders.now(), {"kafka": brokers, "sink": {"flush_every": "1s"}}

    def publish(share):
        orders.produce(client, share)
        accrue.call("wait", "-c", tmp_path / "accrue.yaml", "--through", "now", "--timeout", "2m")

    with accrue.running(tmp_path, definition, **sections) as running:
        publish(events[0::3])
        disk.fill()
        publish(events[1::3])
        running.process.terminate()
        assert running.process.wait(60) == 1, running.log_tail()  # it cannot close the state
        assert f"the disk of the state folder {disk.path} is full" in running.log_tail()
    disk.empty()
    with accrue.running(tmp_path, definition, **sections):
        publish(events[2::3])
    accrue.call("verify", "-c", tmp_path / "accrue.yaml")
    orders.assert_table_holds(tmp_path / "warehouse", tmp_path, events, since)


@pytest.mark.parametrize("disk", ["state", "warehouse"], indirect=True)
@pytest.mark.parametrize(("spoil", "repair"), [(Disk.fill, Disk.empty), (Disk.protect, Disk.unprotect)])
def test_a_backfill_names_the_disk_and_works_once_it_is_repaired(tmp_path, shop, disk, spoil, repair):
    definition, events = shop
    config, inputs = accrue.configure(tmp_path / "accrue.yaml", definition), sorted(tmp_path.glob("*.jsonl"))
    since = orders.now()
    accrue.call("backfill", "-c", config, *inputs[:4])
    spoil(disk)
    failed = subprocess.run(
        [accrue.binary(), "backfill", "-c", config, *inputs], capture_output=True, text=True, timeout=60, check=False
    )
    assert failed.returncode == 1
    assert str(disk.path) in failed.stderr
    repair(disk)
    accrue.call("backfill", "-c", config, *inputs)
    accrue.call("verify", "-c", config)
    orders.assert_table_holds(tmp_path / "warehouse", tmp_path, events, since)
