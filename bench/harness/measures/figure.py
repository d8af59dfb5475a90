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
    # The least and the greatest value that single runs give.
    spread: tuple[float, float] | None = None

    def meets(self, target: float | None) -> bool:
        return target is not None and (self.value >= target if self.more_is_better else self.value <= target)

    def spelled(self) -> str:
        return self._number(self.value) + self._suffix

    def spelled_spread(self) -> str:
        return " to ".join(map(self._number, self.spread)) + self._suffix if self.spread else ""

    def spelled_targets(self) -> list[str]:
        bound = "≥" if self.more_is_better else "≤"
        return ["" if target is None else f"{bound} {target:g}{self._suffix}" for target in (self.must, self.goal)]

    @staticmethod
    def _number(value: float) -> str:
        digits = 0 if value >= 100 or isinstance(value, int) else 3 if 0 < value < 1 else 2
        return f"{value:,.{digits}f}"

    @property
    def _suffix(self) -> str:
        return self.unit if self.unit[:1] in "×%" else f" {self.unit}"
