"""Apache Kafka brokers, and Kafka's own Java client to fill and alter them."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from components import java
from components.process import LOOPBACK, free_ports, run, service

CODECS = ("gzip", "snappy", "lz4", "zstd")
CLUSTER_ID = "YWNjcnVlLWludGVyb3AtMQ"

USER, PASSWORD = "accrue", "interop-secret"

SETTINGS = """\
process.roles={roles}
node.id={node}
listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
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
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
{login}.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
{login}.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
{login}.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
{login}.oauthbearer.sasl.jaas.config={security}.oauthbearer.OAuthBearerLoginModule required \\
  unsecuredLoginStringClaim_sub="broker";
"""


class Node:
    """A broker with its data in an empty folder. The first is also the controller, and each further one joins the last.

    `address` needs no login. `login_address` takes USER and PASSWORD, or an unsigned token.
    """

    def __init__(self, folder: Path, joins: "Node | None", more_settings: str, jvm_options: Sequence[str]) -> None:
        self.number: int = joins.number + 1 if joins else 1
        self._jvm_options = jvm_options
        self.address, self.login_address, controller = (f"{LOOPBACK}:{port}" for port in free_ports(3))
        self.controller: str = joins.controller if joins else controller
        self.logs, self._settings, self._running = folder / "data", folder / "server.properties", ExitStack()
        listeners = f"PLAINTEXT://{self.address},SASL_PLAINTEXT://{self.login_address}"
        self._settings.write_text(
            SETTINGS.format(
                roles="broker" if joins else "broker,controller",
                node=self.number,
                listeners=listeners if joins else f"{listeners},CONTROLLER://{controller}",
                controller=self.controller,
                logs=self.logs,
                login="listener.name.sasl_plaintext",
                security="org.apache.kafka.common.security",
                user=USER,
                password=PASSWORD,
            )
            + more_settings
        )
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
        tool = ["-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool"]
        run(java.command("kafka", *tool, "format", "-t", CLUSTER_ID, "-c", self._settings, *users))

    def start(self) -> None:
        log = self._settings.with_name("kafka.log")
        log.unlink(missing_ok=True)
        command = java.command("kafka", *self._jvm_options, "kafka.Kafka", self._settings)
        kafka = self._running.enter_context(service(command, log))
        kafka.wait_until("Kafka has started", lambda: "Kafka Server started" in log.read_text())

    def kill(self) -> None:
        self._running.close()


@contextmanager
def node(
    folder: Path, joins: Node | None = None, more_settings: str = "", jvm_options: Sequence[str] = ()
) -> Iterator[Node]:
    made = Node(folder, joins, more_settings, jvm_options)
    try:
        made.start()
        yield made
    finally:
        made.kill()


@contextmanager
def broker(folder: Path) -> Iterator[str]:
    """Runs a broker with its data in an empty folder, and gives its address."""
    with node(folder) as running:
        yield running.address


class Client:
    """Drives java/kafka/Client.java. Records are on the broker once flush, commit or abort returns."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout

    def create_topic(self, name: str, partitions: int, settings: Mapping[str, object] | None = None) -> None:
        self._ask("topic", name, partitions, *(f"{key}={value}" for key, value in (settings or {}).items()))

    def delete_topic(self, name: str) -> None:
        self._ask("delete-topic", name)

    def set_partitions(self, topic: str, count: int) -> None:
        self._ask("partitions", topic, count)

    def set_retention(self, topic: str, millis: int) -> None:
        self._ask("retention", topic, millis)

    def set_quota(self, client_id: str, bytes_a_second: int) -> None:
        self._ask("quota", client_id, bytes_a_second)

    def delete_records(self, topic: str, partition: int, before: int) -> None:
        self._ask("delete-records", topic, partition, before)

    def move(self, topic: str, partition: int, *nodes: int) -> None:
        """Returns once these nodes hold the partition, and the first of them leads it."""
        self._ask("move", topic, partition, *nodes)

    def begin(self, codec: str, *, transaction: bool) -> None:
        self._ask("transaction" if transaction else "plain", codec)

    def resume(self, codec: str) -> None:
        """Goes back to a transaction that was left open."""
        self._ask("resume", codec)

    def send(
        self, topic: str, key: str | None, value: str, *, partition: int | None = None, millis: int | None = None
    ) -> None:
        """Neither key nor value may hold a line break, nor the key a tab."""
        fields = ("" if field is None else field for field in (topic, partition, millis, key, value))
        print("send", *fields, sep="\t", file=self._requests)

    def flush(self) -> None:
        self._ask("flush")

    def commit(self) -> None:
        self._ask("commit")

    def abort(self) -> None:
        self._ask("abort")

    def _ask(self, *words: object) -> None:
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
