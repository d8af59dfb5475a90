"""Who takes part, and how each is run and checked."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import rows
from harness.bench import Bench
from harness.contestants import accrue, batch, flink, streams
from harness.meter import Cost
from harness.workload import emptied

WHOLE, DISCARDED = "whole table, Parquet", "pivot only, discarded"


@dataclass(frozen=True)
class Contestant:
    title: str
    source: str
    output: str
    # Takes an empty folder and whether the rows are wanted; gives the cost and where the rows are.
    run: Callable[[Bench, Path, bool], tuple[Cost, Path]]
    # Whether keeping the rows would add to the timed interval.
    checked_apart: bool = False

    def measure(self, bench: Bench, agreed: int | None) -> tuple[Cost, int]:
        """Gives the cost of one run, and on how many columns its rows agree. It compares them if agreed is None."""
        reference = bench.reference
        if agreed is None:
            cost, made = self._run_once(bench, keeps_rows=True)
            agreed = rows.compare(reference, made)
            if not self.checked_apart:
                return cost, agreed
        return self._run_once(bench, keeps_rows=False)[0], agreed

    def _run_once(self, bench: Bench, keeps_rows: bool) -> tuple[Cost, Path]:
        folder = emptied(bench.scratch / "run")
        os.sync()  # so that no run pays for the writes of what came before
        return self.run(bench, folder, keeps_rows)


# The first of each source is what the ratios refer to.
CONTESTANTS = {
    "accrue-kafka": Contestant("accrue run", "Kafka", WHOLE, accrue.consume),
    "accrue-replay": Contestant("accrue backfill (replay)", "Kafka", WHOLE, accrue.replay),
    "flink-heap": Contestant("Flink SQL, heap", "Kafka", DISCARDED, partial(flink.run, flink.HEAP), True),
    "flink-rocksdb": Contestant("Flink SQL, RocksDB", "Kafka", DISCARDED, partial(flink.run, flink.ROCKSDB), True),
    "paimon": Contestant("Flink with Paimon", "Kafka", "pivot only, not compacted", partial(flink.run, flink.PAIMON)),
    "streams-memory": Contestant("Kafka Streams, in memory", "Kafka", DISCARDED, partial(streams.run, streams.MEMORY)),
    "streams-rocksdb": Contestant("Kafka Streams, RocksDB", "Kafka", DISCARDED, partial(streams.run, streams.ROCKSDB)),
    "accrue-files": Contestant("accrue backfill", "files", WHOLE, accrue.load),
    "duckdb": Contestant("DuckDB", "files", WHOLE, partial(batch.run, "duckdb_job.py")),
    "spark": Contestant("Spark", "files", WHOLE, partial(batch.run, "spark_job.py")),
}
