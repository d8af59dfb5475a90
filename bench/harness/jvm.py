"""Builds and starts the Java peers."""

import os
from functools import cache
from pathlib import Path

from components.process import ROOT, run

PEERS = ROOT / "bench" / "peers"


@cache
def _classpath(name: str) -> str:
    built = ROOT / ".cache" / "bench" / name
    built.mkdir(parents=True, exist_ok=True)
    listing = built / "jars"
    run(["mvn", "-B", "-q", "-f", PEERS / name, "dependency:build-classpath", f"-Dmdep.outputFile={listing}"])
    sources = [*(PEERS / name).glob("*.java"), *(PEERS / "common").glob("*.java")]
    run(["javac", "-proc:none", "-cp", listing.read_text(), "-d", built, *sources])
    return os.pathsep.join([str(built), listing.read_text()])


def command(name: str, heap: str, folder: Path) -> list[str | Path]:
    """A JVM's command, up to its main class. The parallel collector has the best throughput on few cores."""
    return [
        *("java", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", f"-Xms{heap}", f"-Xmx{heap}"),
        *("--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED"),
        *(f"-Djava.io.tmpdir={folder}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", _classpath(name)),
    ]


def settings(values: dict[str, object]) -> list[str]:
    return [f"{key}={value}" for key, value in values.items()]
