"""What the parts share: the builds, the cache of inputs and the broker."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from confluent_kafka import KafkaError, Message, Producer

from components.process import run
from harness import workload
from harness.measures.figure import Figure
from harness.workload import Broker

# A topic, a key and a value.
Record = tuple[str, bytes | None, bytes]


@dataclass(frozen=True)
class Build:
    binary: Path

    @cached_property
    def paces_publishing(self) -> bool:
        """A build without sink.publish_every writes readers' files at every flush."""
        return '"publish_every"' in run([self.binary, "schema"])


Figures = dict[Build, list[Figure]]


@dataclass(eq=False)
class Session:
    builds: list[Build]
    cache: Path
    scratch: Path
    orders_a_day: int
    minutes: int
    flush_every_ms: int
    rounds: int
    commits: int
    cleanup: ExitStack
    topics: set[str] = field(default_factory=set)

    @cached_property
    def broker(self) -> Broker:
        """It starts empty."""
        return self.cleanup.enter_context(workload.new_broker(self.scratch / "kafka"))

    @cached_property
    def _producer(self) -> Producer:
        limits = {"message.max.bytes": 2_000_000, "queue.buffering.max.messages": 0}
        producer = Producer({**self.broker.client_settings, **limits, "enable.idempotence": True})
        self.cleanup.callback(producer.close)
        return producer

    def kafka(self, topics: Iterable[str], start: str) -> dict[str, object]:
        """Creates the topics that are missing, and gives a definition's kafka section."""
        if missing := set(topics) - self.topics:
            self.broker.create_topics(missing)
            self.topics |= missing
        return {"brokers": [self.broker.address], "start": start}

    def send(self, records: Iterable[Record]) -> None:
        """Returns once the broker has them all."""
        failures = []

        def note(failure: KafkaError | None, _: Message) -> None:
            if failure:
                failures.append(failure)

        for topic, key, value in records:
            self._producer.produce(topic, value, key, on_delivery=note)
        if self._producer.flush(300) or failures:
            raise RuntimeError(f"Kafka did not take every record: {failures[:1]}")
