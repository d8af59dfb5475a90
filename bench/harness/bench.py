"""What every job shares: the work folder, the workload and the broker, each made when first needed."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from harness import workload
from harness.meter import Cost
from harness.table import Table
from harness.workload import Broker, Workload


@dataclass
class Bench:
    work: Path
    orders: int
    runs: int
    cleanup: ExitStack

    @property
    def scratch(self) -> Path:
        """Emptied before each job."""
        return self.work / "scratch"

    @cached_property
    def workload(self) -> Workload:
        return workload.in_files(self.work / "input", self.orders)

    @cached_property
    def broker(self) -> Broker:
        """It has been read through, so that its own JIT compilation does not fall on the first contestant."""
        broker = self.cleanup.enter_context(workload.in_kafka(self.work / "kafka", self.workload))
        for _ in range(3):
            Table.of(self.scratch / "warm-up", self.workload, broker).backfill(self.workload.clock)
        return broker

    @cached_property
    def reference(self) -> Path:
        """accrue's first table in this work folder. Every later run must agree with it, accrue's too."""
        kept = self.work / "reference"
        if not kept.exists():
            table = Table.of(self.scratch / "reference", self.workload)
            table.load(self.workload)
            table.warehouse.rename(kept)
        return kept

    def table(self, source: Workload | None = None, broker: Broker | None = None) -> Table:
        return Table.of(self.scratch / "table", source or self.workload, broker)

    def repeat(self, run: Callable[[], Cost]) -> list[Cost]:
        costs = []
        for _ in range(self.runs):
            os.sync()  # so that no run pays for the writes of what came before
            costs.append(run())
        return costs


def medians(costs: list[Cost]) -> Cost:
    return Cost(
        median(cost.wall_seconds for cost in costs),
        median(cost.cpu_seconds for cost in costs),
        int(median(cost.peak_bytes for cost in costs)),
        median(cost.broker_cpu_seconds for cost in costs),
    )


def time_ratios(costs: list[Cost], others: list[Cost]) -> tuple[float, float]:
    """The least and the most that any of some runs took, as a multiple of any of the others."""
    ratios = [cost.wall_seconds / other.wall_seconds for cost in costs for other in others]
    return min(ratios), max(ratios)
