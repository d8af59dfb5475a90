"""The settings of Kafka Streams. The job is in peers/streams."""

import uuid
from pathlib import Path

from harness import jvm, meter
from harness.bench import Bench
from harness.meter import Cost

PREFIX = "streams-"
COMMON: dict[str, object] = {
    "num.stream.threads": 2,
    "commit.interval.ms": 60_000,
    "statestore.cache.max.bytes": 512 << 20,
    "buffered.records.per.partition": 50_000,
    "max.task.idle.ms": -1,
    "consumer.max.poll.records": 10_000,
    "consumer.receive.buffer.bytes": 1 << 20,
    "consumer.fetch.max.wait.ms": 50,
    "producer.batch.size": 512 << 10,
    "producer.linger.ms": 100,
    "producer.buffer.memory": 128 << 20,
    "enable.metrics.push": "false",
}
MEMORY: dict[str, object] = {
    "dsl.store.suppliers.class": "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers"
}
ROCKSDB: dict[str, object] = {"rocksdb.config.setter": "RocksTuning"}


def run(store: dict[str, object], bench: Bench, folder: Path, keep: bool) -> tuple[Cost, Path]:
    broker = bench.broker
    own = {"application.id": f"{PREFIX}{uuid.uuid4()}", "bootstrap.servers": broker.address, "state.dir": folder}
    command = jvm.command("streams", "6g", folder)
    command += ["StreamsJob", str(bench.workload.events), folder, "keep-rows" if keep else "discard-rows"]
    command += jvm.settings(COMMON | store | own)
    try:
        return meter.between_marks(command, folder / "peer.log", broker.process), folder / "rows.csv"
    finally:
        broker.delete_topics(PREFIX)
