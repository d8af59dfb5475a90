"""The contestants' medians, for the table and the chart."""

from dataclasses import dataclass

from harness.bench import medians, time_ratios
from harness.contestants import CONTESTANTS, Contestant
from harness.meter import Cost
from harness.results import Entry, Results


@dataclass
class Standing:
    name: str
    contestant: Contestant
    entry: Entry
    cost: Cost

    @property
    def rate(self) -> float:
        return self.entry.events / self.cost.wall_seconds

    def times_against(self, other: "Standing") -> tuple[float, float]:
        return time_ratios(self.entry.runs, other.entry.runs)

    @property
    def is_accrue(self) -> bool:
        return self.name.startswith("accrue")


def by_source(results: Results) -> dict[str, list[Standing]]:
    """For each source, accrue and then the peers, fastest first."""
    sources: dict[str, list[Standing]] = {}
    for name, contestant in CONTESTANTS.items():
        if entry := results.contestants.get(name):
            sources.setdefault(contestant.source, []).append(Standing(name, contestant, entry, medians(entry.runs)))
    for standings in sources.values():
        standings.sort(key=lambda standing: (0, 0) if standing.is_accrue else (1, -standing.rate))
    return sources
