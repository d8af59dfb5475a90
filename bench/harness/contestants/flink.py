"""Flink's settings. The jobs are in peers/flink."""

from dataclasses import dataclass
from pathlib import Path

from components.process import LOOPBACK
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


@dataclass(frozen=True)
class Setup:
    job: str
    heap: str
    settings: dict[str, object]


HEAP = Setup("pivot", "8g", PIVOT | {"state.backend.type": "hashmap"})
ROCKSDB = Setup("pivot", "6g", PIVOT | {"state.backend.type": "rocksdb", "execution.checkpointing.incremental": "true"})
PAIMON = Setup("paimon", "4g", {})


def run(setup: Setup, bench: Bench, folder: Path, keep: bool) -> tuple[Cost, Path]:
    settings = COMMON | setup.settings | {"execution.checkpointing.dir": (folder / "checkpoints").as_uri()}
    command = jvm.command("flink", setup.heap, folder)
    command += ["FlinkJob", jvm.PEERS / "flink", bench.broker.address, folder, "keep-rows" if keep else "discard-rows"]
    command += [setup.job, *jvm.settings(settings)]
    return meter.between_marks(command, folder / "peer.log", bench.broker.process), folder / "rows.csv"
