"""Memory, rate and state as the input grows or its keys change."""

from datetime import timedelta

from harness import workload
from harness.bench import Bench, medians
from harness.measures.figure import Figure
from harness.meter import Cost, size_bytes
from harness.workload import Workload


def _loads(bench: Bench, source: Workload) -> list[Cost]:
    return bench.repeat(lambda: bench.table(source).load(source))


def _against_plain(bench: Bench, other: Workload, what: str, must: float, goal: float) -> list[Figure]:
    plain, costs = _loads(bench, bench.workload), _loads(bench, other)
    share = other.events / medians(costs).wall_seconds / (bench.workload.events / medians(plain).wall_seconds)
    rate = f"Events a second with {what}, against {bench.orders:,} ascending keys"
    return [
        Figure(rate, 100 * share, "%", must, goal, more_is_better=True, runs=plain + costs),
        Figure(f"Peak memory with {what}", medians(costs).peak_bytes / 2**20, "MiB", 1024, 512, runs=costs),
    ]


def scale(bench: Bench) -> list[Figure]:
    large = workload.in_files(bench.scratch / "input", 10 * bench.orders)
    return _against_plain(bench, large, f"{large.orders:,} orders", 70, 90)


def text_keys(bench: Bench) -> list[Figure]:
    uuids = workload.in_files(bench.scratch / "input", bench.orders, "--text-keys")
    return _against_plain(bench, uuids, "UUID keys", 60, 80)


def state(bench: Bench) -> list[Figure]:
    """Every order is past close_after, so the whole state folder is charged to aged-out orders."""
    closed = workload.in_files(bench.scratch / "input", bench.orders, age=timedelta(days=400))
    table = bench.table(closed)
    clock = bench.workload.clock
    table.backfill(clock, *closed.files, rows=closed.orders)
    size = size_bytes(table.state.rglob("*"))
    return [Figure("State for each aged-out order", size / closed.orders, "bytes", 16, 8)]
