"""A backfill against DuckDB on an input so small that fixed costs show."""

from harness.bench import Bench, medians, time_ratios
from harness.contestants import CONTESTANTS
from harness.measures.figure import Figure
from harness.meter import Cost

ORDERS = 100_000
RIVALS = ("accrue-files", "duckdb")
# Runs this short vary more than long ones, and cost little.
RUNS_MIN = 7


def measure(bench: Bench) -> list[Figure]:
    small = Bench(bench.scratch, ORDERS, max(bench.runs, RUNS_MIN), bench.cleanup)
    costs: dict[str, list[Cost]] = {name: [] for name in RIVALS}
    agreed: dict[str, int] = {}
    for name in RIVALS * small.runs:
        cost, agreed[name] = CONTESTANTS[name].measure(small, agreed.get(name))
        costs[name].append(cost)
    ours, theirs = costs.values()
    our_seconds, their_seconds = medians(ours).wall_seconds, medians(theirs).wall_seconds
    title = f"From files at {ORDERS:,} orders ({our_seconds:.3f} s), against DuckDB ({their_seconds:.3f} s)"
    ratio, spread = their_seconds / our_seconds, time_ratios(theirs, ours)
    return [Figure(title, ratio, "×", 1.2, 2, more_is_better=True, runs=ours + theirs, spread=spread)]
