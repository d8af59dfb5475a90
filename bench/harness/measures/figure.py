"""A measured value with its targets."""

from dataclasses import dataclass, field

from harness.meter import Cost


@dataclass
class Figure:
    title: str
    value: float
    unit: str
    must: float | None
    goal: float | None = None
    more_is_better: bool = False
    runs: list[Cost] = field(default_factory=list)

    def meets(self, target: float | None) -> bool:
        return target is not None and (self.value >= target if self.more_is_better else self.value <= target)
