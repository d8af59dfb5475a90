"""Flink's settings. The jobs are in peers/flink."""

from dataclasses import dataclass, field
from pathlib import Path

from components.process import LOOPBACK, Command
from harness import jvm, meter
from harness.bench import Bench
from harness.meter import Cost

COMMON: dict[str, object] = {
    "execution.runtime-mode": "streaming",
    "parallelism.default": 2,
    "pipeline.object-reuse": "true",
    "restart-strategy.type": "none",
    "execution.checkpointing.interval": "1min",
    "taskmanager.memory.managed.size": "1gb",
    "taskmanager.memory.network.min": "128mb",
    "taskmanager.memory.network.max": "128mb",
    "table.exec.sink.upsert-materialize": "none",
    "rest.bind-port": 0,
    **dict.fromkeys(["rest.bind-address", "rest.address", "jobmanager.bind-host", "taskmanager.bind-host"], LOOPBACK),
}
PIVOT: dict[str, object] = {
    # No last checkpoint: the interval ends with the last record.
    "execution.checkpointing.checkpoints-after-tasks-finish": "false",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "1min",
    "table.exec.mini-batch.size": 2_000_000,
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
}
CATCH_UP_SOURCE: dict[str, object] = {
    "scan.startup.mode": "earliest-offset",
    "scan.bounded.mode": "latest-offset",
    "properties.max.poll.records": 5000,
    "properties.receive.buffer.bytes": 1 << 20,
    "properties.fetch.max.wait.ms": 50,
}
WRITE_ONLY_TABLE: dict[str, object] = {
    "bucket": 2,
    "write-only": "true",
    "write-buffer-size": "256 mb",
    "write-buffer-spillable": "false",
    "file.format": "parquet",
    "file.compression": "snappy",
    "metadata.stats-mode": "none",
}


@dataclass(frozen=True)
class Setup:
    job: str
    heap: str
    settings: dict[str, object]
    table_options: dict[str, object] = field(default_factory=dict)

    def command(self, folder: Path, source_options: dict[str, object], *, keep_rows: bool = False) -> Command:
        settings = COMMON | self.settings | {"execution.checkpointing.dir": (folder / "checkpoints").as_uri()}
        variables: dict[str, object] = {
            "${folder}": f"file://{folder}".replace("'", "''"),
            "${source_options}": _with_clause(source_options),
            "${table_options}": _with_clause(self.table_options),
        }
        arguments: Command = [jvm.PEERS / "flink", folder, "keep-rows" if keep_rows else "discard-rows", self.job]
        return [*jvm.command("flink", self.heap, folder), "FlinkJob", *arguments, *jvm.settings(settings | variables)]


def _with_clause(options: dict[str, object]) -> str:
    return ", ".join(f"'{name}' = '{value}'" for name, value in options.items())


HEAP = Setup("pivot", "8g", PIVOT | {"state.backend.type": "hashmap"})
ROCKSDB = Setup("pivot", "6g", PIVOT | {"state.backend.type": "rocksdb", "execution.checkpointing.incremental": "true"})
PAIMON = Setup("paimon", "4g", {}, WRITE_ONLY_TABLE)


def run(setup: Setup, bench: Bench, folder: Path, keep: bool) -> tuple[Cost, Path]:
    source = CATCH_UP_SOURCE | {"properties.bootstrap.servers": bench.broker.address}
    command = setup.command(folder, source, keep_rows=keep)
    return meter.between_marks(command, folder / "peer.log", bench.broker.process), folder / "rows.csv"
