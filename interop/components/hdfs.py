"""An HDFS cluster in one JVM: two NameNodes under one nameservice and a DataNode, perhaps behind Kerberos."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from components import java


class Cluster:
    """Drives java/hdfs/Cluster.java. `environment` is what a client needs, and `root` the nameservice's address."""

    root = "hdfs://lake"

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        assert process.stdin and process.stdout
        self._requests, self._replies, self._log = process.stdin, process.stdout, folder / "hdfs.log"
        self.environment = {
            "HADOOP_CONF_DIR": str(folder),
            "HADOOP_USER_NAME": "accrue",
            "KRB5_CONFIG": str(folder / "krb5.conf"),
            "KRB5_CLIENT_KTNAME": str(folder / "accrue.keytab"),
            "KRB5CCNAME": f"FILE:{folder}/tickets",
        }
        self._await("start")

    def fail_over(self) -> None:
        """Stops the active NameNode, promotes the other, and brings the first back as the standby."""
        self._ask("failover")

    def stop(self) -> None:
        """Stops both NameNodes."""
        self._ask("stop")

    def start(self) -> None:
        self._ask("start")

    def kinit(self, lifetime_seconds: int) -> None:
        """Fills the ticket cache, which a client uses if it has no keytab."""
        self._ask("kinit", str(lifetime_seconds))

    def upload(self, local: Path, key: str) -> None:
        self._ask("upload", str(local), f"/{key}")

    def download(self, key: str, local: Path) -> None:
        self._ask("download", f"/{key}", str(local))

    def hold_open(self, key: str, *parts: str) -> None:
        """Writes a file and does not close it. The part FLUSH is a flush."""
        self._ask("hold", f"/{key}", *parts)

    def _ask(self, *words: str) -> None:
        print(*words, sep="\t", file=self._requests, flush=True)
        self._await(words[0])

    def _await(self, what: str) -> None:
        if self._replies.readline() != "ok\n":
            raise RuntimeError(f"HDFS failed at {what}:\n{self._log.read_text(errors='replace')[-4000:]}")


@contextmanager
def cluster(folder: Path, protection: str = "none") -> Iterator[Cluster]:
    """Runs a cluster in an empty folder. A protection of authentication, integrity or privacy turns Kerberos on."""
    command = java.command("hdfs", "-XX:TieredStopAtLevel=1", "Cluster", folder, protection)
    with (
        (folder / "hdfs.log").open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, encoding="utf-8"
        ) as process,
    ):
        try:
            yield Cluster(process, folder)
        finally:
            process.kill()
