"""kill -9 at random moments under load. Readers never lose a row, and the table ends up right."""

import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import orders
import pytest
from tables import published

from components import accrue
from components.process import LOOPBACK, service


def wait_for_a_moment_to_kill(running, location, moment, chance):
    """Returns during the start, at any time, soon after a flush has begun to write, or as it publishes."""
    if moment in ("start", "any"):
        time.sleep(chance.uniform(0, 0.2 if moment == "start" else 1.5))
        return
    running.wait_until("it is consuming", lambda: "consuming" in running.log_tail())

    def files():
        with suppress(FileNotFoundError):
            return set(location.glob("_accrue/**/*" if moment == "write" else "dt=*/*"))

    before, deadline = files(), time.monotonic() + 10
    while files() == before and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(chance.choice([0, 0.02, 0.2]) * chance.random())


@pytest.fixture
def order_topics(client):
    for topic in orders.TOPICS:
        client.create_topic(topic.name, topic.partitions)
    yield
    for topic in orders.TOPICS:
        client.delete_topic(topic.name)


def movers(events):
    """The orders that were created on two days, whose rows may change partition."""
    created = (event.fields for event in events if event.topic.milestone == "create")
    days = Counter(key for key, _ in {(int(fields["order_id"]), fields["create_time"][:10]) for fields in created})
    return {key for key, count in days.items() if count > 1}


def read_keys(location, seen):
    """Reads every cell. Gives the keys, and those that are there twice or were seen before and are gone."""
    rows = published(location).fetchall() if seen or any(location.glob("dt=*/*.parquet")) else []
    assert len({(row[0], row[-1]) for row in rows}) == len(rows), "a key is twice in one partition"
    keys = Counter(row[0] for row in rows)
    return set(keys), {key for key, count in keys.items() if count > 1} | (seen - set(keys))


@pytest.mark.parametrize("kills", [10, pytest.param(100, marks=pytest.mark.full)])
def test_kills_under_load(tmp_path, broker, client, order_topics, kills):
    seed = random.randrange(2**32)
    print("seed", seed)
    chance, location = random.Random(seed), tmp_path / "warehouse"
    definition, events = orders.generate(tmp_path, max(8000, 300 * kills))
    moments = chance.sample(["start", "any", "write", "write", "publish"] * (kills // 5), kills)
    sections = {"kafka": {"brokers": [broker.address]}, "sink": {"flush_every": "1s"}}
    config = accrue.configure(tmp_path / "killed.yaml", definition, server={"listen": f"{LOOPBACK}:0"}, **sections)
    seen, log = set(), tmp_path / "killed.log"

    def catch_up():
        since, delay = time.time(), "accrue_consumer_clock_delay_seconds"
        with accrue.running(tmp_path, definition, **sections) as running:
            running.wait_until("the topics are read", lambda: time.time() - running.metric(delay) > since)
            running.process.terminate()
            assert running.process.wait(60) == 0, running.log_tail()

    with ThreadPoolExecutor(1) as producer:
        for kill, moment in enumerate(moments):
            load = producer.submit(orders.produce, client, events[kill::kills])
            log.unlink(missing_ok=True)
            with service([accrue.binary(), "run", "-c", config], log) as running:
                wait_for_a_moment_to_kill(running, location, moment, chance)
                assert running.process.poll() is None, running.log_tail()
            load.result()
            if lose_state := chance.random() < 0.2:
                shutil.rmtree(tmp_path / "state", ignore_errors=True)
            keys, wrong = read_keys(location, seen)
            print(f"kill {kill} at {moment}: {len(keys)} keys, {len(wrong)} between partitions, {lose_state=}")
            if wrong:  # Readers are switched a partition at a time, and the next start finishes that.
                assert wrong <= movers(events)
                with pytest.raises(RuntimeError, match="exited with 1"):
                    accrue.call("verify", "-c", config, "--settle", "0s")
                catch_up()
                keys, wrong = read_keys(location, seen)
                assert not wrong
            seen = keys
    assert seen, "no killed run published anything"

    since = orders.now()
    catch_up()
    orders.assert_table_holds(location, tmp_path, events, since)
    accrue.call("verify", "-c", config)
