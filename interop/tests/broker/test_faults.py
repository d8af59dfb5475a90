"""What can happen to a broker or a topic. Nothing may be lost quietly, and every stop has a way on."""

import time
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from faults import ACCEPT, LAG, assert_stops, now_millis, paused

from components import kafka

HOUR, DAY = 3_600_000, 86_400_000
YEAR_2099 = int(datetime(2099, 1, 1, tzinfo=UTC).timestamp() * 1000)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_partitions_added(job):
    job.make_topics()
    job.send([1])
    with job.run() as running:
        job.wait_for(running, [1])
        job.client.set_partitions(job.create, 2)
        job.send([2], partition=1)
        job.wait_for(running, [1, 2])
    job.client.set_partitions(job.create, 3)
    job.send([3], partition=2)
    job.kafka["start"] = "latest"  # which is for a new table only
    job.run_until([1, 2, 3])


def test_records_deleted_from_a_partition_that_was_never_seen(job):
    job.make_topics()
    job.send([1])
    job.run_until([1])
    job.client.set_partitions(job.create, 2)
    job.send([2, 3, 4], partition=1)
    job.client.delete_records(job.create, 1, 2)
    job.assert_loss_is_accepted("offsets 0 to 1 were deleted", [1, 4])


def test_a_compacted_topic_with_gaps_and_empty_batches(job):
    eagerly = {"segment.ms": 100, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 0}
    job.make_topics(settings={"cleanup.policy": "compact"} | eagerly)
    job.send([1])
    job.run_until([1])
    for i, codec in enumerate(kafka.CODECS):  # the cleaner empties each producer's last batch, and keeps it
        job.client.begin(codec, transaction=False)
        job.send([10 + i])
        job.send([20 + i, 30 + i], key="again")
    job.client.begin("none", transaction=True)
    job.send([40])
    job.client.abort()
    job.client.begin("none", transaction=False)
    job.send([50, 51, 52], key="again")

    def compacted():
        job.send([1])  # closes the segment
        with suppress(FileNotFoundError):
            return [count for *_, count in job.batches()].count(0) >= len(kafka.CODECS)

    wait_until(compacted)
    wait_until(lambda: 51 not in job.replay())
    job.run_until([1, 10, 11, 12, 13, 52])
    assert job.replay() == [1, 10, 11, 12, 13, 52]


def test_transactions_and_a_marker_as_the_last_offset(job):
    job.make_topics()
    job.send([1])
    committed = [1]
    with job.run() as running:
        for i, end in [(10, job.client.abort), (20, job.client.commit)]:
            job.client.begin("lz4", transaction=True)
            job.send([i])
            job.client.begin("none", transaction=False)
            job.send([i + 1])  # waits behind the open transaction
            assert job.replay() == committed
            job.wait_for(running, committed)
            job.client.resume("lz4")
            end()
            committed += [i, i + 1] if end == job.client.commit else [i + 1]
            job.wait_for(running, committed)
            running.wait_until("the marker is passed", lambda: running.metric(LAG) == 0)
            assert job.replay() == committed


def test_log_append_time(job):
    job.make_topics(settings={"message.timestamp.type": "LogAppendTime"})
    before = now_millis()
    job.send([1, 2], millis=before - 400 * DAY)
    after = now_millis()
    job.run_until([1, 2])
    assert all(before <= stamp <= after for stamp in job.column("epoch_ms(stamp)"))
    assert job.replay("--from", str(before)) == [1, 2]


@pytest.mark.parametrize(
    ("batch", "at", "data"),
    [
        pytest.param(1, 80, b"?", id="record"),
        pytest.param(2, 80, b"?", id="last-batch", marks=pytest.mark.full),
        pytest.param(1, 7, b"\x96", id="offset", marks=pytest.mark.full),
        pytest.param(1, 25, b"\x7f", id="last-offset", marks=pytest.mark.full),
        pytest.param(1, 0, bytes(61), id="zeroed-header", marks=pytest.mark.full),
    ],
)
def test_a_corrupt_batch(job, batch, at, data):
    job.make_topics()
    for first in (0, 1, 2):
        job.send([first], padding=5000)
    job.damage(batch, at, data)
    job.assert_loss_is_accepted(f"{job.create}/0: at offset {batch}", [i for i in range(3) if i != batch])


@pytest.mark.full
def test_a_batch_that_the_broker_cannot_find(job):
    job.make_topics()
    for first in (0, 1):
        job.send([first])
    job.damage(1, 9, b"\x7f")  # its length, which now passes the end of the file
    with job.run() as running:
        running.wait_until("it warns", lambda: f"{job.create}/0: at offset 1" in running.log_tail(), 30)
        assert running.metric(LAG) == 1
        job.wait_for(running, [0])
        job.client.delete_records(job.create, 0, 2)
        assert_stops(running, "offsets 1 to 1 were deleted")
    assert "offsets 1 to 1 were deleted" in job.run_until([0], ACCEPT)


def test_retention_passes_the_offset_while_stopped(job):
    job.make_topics()
    job.send([1], millis=now_millis() - 2 * DAY)
    job.run_until([1])
    job.send([2, 3], millis=now_millis() - 2 * DAY)
    job.client.set_retention(job.create, DAY)
    wait_until(lambda: [int(segment.stem) for segment in job.segments()] == [3])
    job.send([4])
    job.assert_loss_is_accepted("offsets 1 to 2 were deleted", [1, 4])


def test_records_are_deleted_while_running(job):
    job.make_topics()
    job.send([1])
    with job.run(ACCEPT) as running:  # which does not cover a later loss
        job.wait_for(running, [1])
        with paused(running):
            job.send([2, 3, 4])
            job.client.delete_records(job.create, 0, 3)
        assert_stops(running, "offsets 1 to 2 were deleted")
    job.assert_loss_is_accepted("offsets 1 to 2 were deleted", [1, 4])


def test_a_topic_is_recreated_and_refilled_past_the_offset(job):
    job.make_topics(partitions=2)
    job.send([1, 2])
    job.send([3], partition=1)
    with job.run() as running:
        job.wait_for(running, [1, 2, 3])
        with paused(running):
            job.client.delete_topic(job.create)
            job.client.create_topic(job.create, 1)
            job.client.begin("gzip", transaction=False)  # a producer that did not know the old topic
            job.send(range(10, 20))
        assert_stops(running, "was re-created")
    assert job.column("id") == [1, 2, 3]
    job.assert_loss_is_accepted("was re-created", [1, 2, 3, *range(10, 20)])


def test_a_silent_topic_beside_a_lagging_one_with_a_record_from_2099(job):
    """Every order but one was signed in time, and the signatures lie deep in a backlog."""
    job.client.create_topic(job.create, 2)
    job.client.create_topic(job.sign, 1, {"message.timestamp.after.max.ms": 2**62})
    began = now_millis() - 10 * DAY
    job.send(range(100), at=began, millis=began)
    job.send([1], topic=job.sign, at=began, millis=YEAR_2099)
    for minute in range(5):
        job.send([1] * 3, topic=job.sign, at=began, millis=began + minute * 60_000, padding=200_000)
    job.send(range(1, 100), topic=job.sign, at=began + HOUR // 2, millis=began + HOUR // 2)
    job.send([1], topic=job.sign, at=began, millis=YEAR_2099)

    # A batch that cannot be read for a while holds the topic back, while the other is at its end.
    [segment] = (job.broker.logs / f"{job.sign}-0").glob("*.log")
    whole = segment.read_bytes()
    with segment.open("r+b") as file:
        file.seek(whole.rindex(b"xxxx"))
        file.write(b"?")
        file.flush()
        with job.run() as running:
            assert_stops(running, "corrupt")
        assert (len(job.column("id")), job.column("id", "is_late = 1")) == (100, [])
        file.seek(0)
        file.write(whole)

    with job.run() as running:
        job.wait_for(running, [0], "is_late = 1")
        job.send([100], at=now_millis() - HOUR + 2000)
        job.send([101])
        job.wait_for(running, [0, 100], "is_late = 1")  # the clock goes on while both are silent
        assert 0 <= running.metric("accrue_consumer_clock_delay_seconds") < 60
    assert job.replay() == list(range(102))


@pytest.mark.full
def test_leader_changes(job, tmp_path_factory):
    job.make_topics(partitions=2)
    sent = []

    def send_more():
        for partition in (0, 1):
            job.send(range(len(sent), len(sent) + 500), partition=partition)
            sent.extend(range(len(sent), len(sent) + 500))

    with kafka.node(tmp_path_factory.mktemp("kafka"), joins=job.broker) as second, job.run() as running:
        for nodes in [(2,), (1, 2), (2, 1)]:
            send_more()
            job.client.move(job.create, 0, *nodes)
            send_more()
            job.wait_for(running, sent)
        second.kill()
        send_more()
        job.wait_for(running, sent)
        assert running.metric("accrue_consumer_records_total") == len(sent)


@pytest.mark.full
def test_a_quota(job):
    job.make_topics()
    job.send(range(2500), padding=10_000)
    job.client.set_quota("accrue", 1 << 20)
    try:
        assert job.replay() == list(range(2500))
        with job.run() as running:
            running.wait_until("it says why it is slow", lambda: "Kafka is throttling accrue" in running.log_tail())
            job.wait_for(running, range(2500))
            assert "cannot read" not in running.log.read_text()
    finally:
        job.client.set_quota("accrue", 1 << 30)


@pytest.mark.full
def test_an_unclean_election_rewrites_what_was_read(job, tmp_path_factory):
    job.make_topics(settings={"unclean.leader.election.enable": "true"})
    with (
        kafka.node(tmp_path_factory.mktemp("kafka"), joins=job.broker) as leader,
        kafka.node(tmp_path_factory.mktemp("kafka"), joins=leader) as follower,
    ):
        job.client.move(job.create, 0, leader.number, follower.number)
        job.send([1, 2])
        follower.kill()
        job.send([3, 4])  # which returns once the leader has given up on the follower
        loss = "read up to offset 4, but an unclean leader election has cut the log back, so offsets from 2 on"
        with job.run() as running:
            job.wait_for(running, [1, 2, 3, 4])
            with paused(running):
                leader.kill()
                follower.start()
                job.client.begin("gzip", transaction=False)  # a new producer, as the old one's sequence is lost
                job.send([5, 6, 7])
            assert_stops(running, loss)
        job.assert_loss_is_accepted(loss, [1, 2, 3, 4, 5, 6, 7])


@pytest.mark.full
def test_a_broker_restart(job):
    job.make_topics()
    job.send([1])
    with job.run() as running:
        job.wait_for(running, [1])
        due = now_millis() + 12_000  # time enough to read and kill on a busy machine
        job.send([2], at=due - HOUR)
        running.wait_until("the order is read", lambda: running.row(2))
        job.broker.kill()
        assert now_millis() < due
        try:
            running.wait_until("it warns", lambda: "cannot read from Kafka" in running.log_tail())
            with pytest.raises(OSError, match="503"):
                running.get("/readyz")
            time.sleep(max(0, due + 2500 - now_millis()) / 1000)
            assert running.row(2)["is_late"] == 0 and job.column("id", "is_late = 0") == [1, 2]
        finally:
            job.broker.start()
        job.send([3])
        job.wait_for(running, [1, 2, 3])
        job.wait_for(running, [2], "is_late = 1")
        running.wait_until("it is ready again", lambda: running.get("/readyz"))
        assert running.metric("accrue_consumer_records_total") == 3
