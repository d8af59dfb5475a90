"""A single-node Apache Kafka broker, and Kafka's own Java client to fill it."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from components import java
from components.process import LOOPBACK, free_ports, run, service

CODECS = ("gzip", "snappy", "lz4", "zstd")
CLUSTER_ID = "YWNjcnVlLWludGVyb3AtMQ"

SETTINGS = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{broker},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
log.dirs={logs}
log.retention.ms=-1
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
"""


@contextmanager
def broker(folder: Path) -> Iterator[str]:
    """Runs a broker with its data in an empty folder, and gives its address."""
    address, controller = (f"{LOOPBACK}:{port}" for port in free_ports(2))
    settings = folder / "server.properties"
    settings.write_text(SETTINGS.format(broker=address, controller=controller, logs=folder / "data"))
    run(java.command("kafka", "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", settings))
    with service(java.command("kafka", "kafka.Kafka", settings), folder / "kafka.log") as kafka:
        kafka.wait_until("Kafka has started", lambda: "Kafka Server started" in kafka.log.read_text())
        yield address


class Client:
    """Drives java/kafka/Client.java. Records are on the broker once flush, commit or abort returns."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout

    def create_topic(self, name: str, partitions: int) -> None:
        self._ask("topic", name, str(partitions))

    def begin(self, codec: str, *, transaction: bool) -> None:
        self._ask("transaction" if transaction else "plain", codec)

    def send(self, topic: str, key: str | None, value: str) -> None:
        """Neither key nor value may hold a line break, nor the key a tab."""
        print("send", topic, key or "", value, sep="\t", file=self._requests)

    def flush(self) -> None:
        self._ask("flush")

    def commit(self) -> None:
        self._ask("commit")

    def abort(self) -> None:
        self._ask("abort")

    def _ask(self, *words: str) -> None:
        print(*words, sep="\t", file=self._requests, flush=True)
        if self._replies.readline() != "ok\n":
            raise RuntimeError(f"Kafka's client failed at {words}; its error is on standard error")


@contextmanager
def client(address: str) -> Iterator[Client]:
    command = java.command("kafka", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "Client", address)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield Client(process)
        finally:
            process.kill()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder, broker(Path(folder)) as address:
        with client(address) as admin:
            for topic in sys.argv[1:]:
                name, _, partitions = topic.partition(":")
                admin.create_topic(name, int(partitions or 1))
        print(address, flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
