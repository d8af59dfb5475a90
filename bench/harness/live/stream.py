"""One stream of orders: some days of history in files, and the minutes that follow."""

import itertools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from components.process import ROOT, run
from harness.live.session import Record
from harness.workload import emptied

ZONE = timezone(timedelta(hours=8))
MIDNIGHT, NOON = (datetime(2026, 6, 11, hour, tzinfo=ZONE) for hour in (0, 12))
CREATE = "dwd_trade_order_create_di"
HOUR, MINUTES_A_DAY = 3600, 1440
# The stream goes on for four days after the cut.
MINUTES_MAX, NOON_MINUTES = 5000, 70
EVENTS_AN_ORDER = 7.56
# Of the generator's orders, this share is not signed for within 72 hours.
LATE_SHARE = 0.226


@dataclass
class Stream:
    """The files have fixed times, so the definition's spans grow by their age. To the table, the cut is now."""

    cache: Path
    orders_a_day: int
    days: int = 10
    cut: datetime = MIDNIGHT
    later_minutes: int = MINUTES_MAX

    def __post_init__(self) -> None:
        self.age_seconds = int(time.time() - self.cut.timestamp())

    @classmethod
    def at_noon(cls, cache: Path, orders_a_day: int, days: int) -> "Stream":
        """For a run too short to reach the day from midnight, when warehouses and couriers send nothing."""
        return cls(cache, orders_a_day, days, NOON, NOON_MINUTES)

    def _generated(self, name: str, *flags: str) -> Path:
        folder = self.cache / f"{name}-{self.orders_a_day}x{self.days}-until-{self.cut:%H}h"
        if not folder.exists():
            draft = emptied(folder.with_suffix(".draft"))
            options = [f"--out={draft}", f"--orders-a-day={self.orders_a_day}", f"--days={self.days}"]
            options.append(f"--cut={self.cut.timestamp():.0f}")
            run(["go", "run", "./bench/stream", *options, *flags], cwd=ROOT, timeout_seconds=3600)
            draft.rename(folder)
        return folder

    @property
    def folder(self) -> Path:
        return self._generated("stream", f"--later-events={self.later_minutes * self.events_a_minute}")

    @property
    def history(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl.zst"))

    @property
    def older(self) -> list[Path]:
        """Ninety more days, before the history. No later event is for their orders."""
        return sorted(self._generated("older", "--older").iterdir())

    @property
    def topics(self) -> list[str]:
        return [file.name.partition(".")[0] for file in self.history]

    def span(self, hours: int) -> str:
        return f"{self.age_seconds + hours * HOUR}s"

    @property
    def definition(self) -> str:
        text = (self.folder / "accrue.yaml").read_text()
        for span, hours in (("after: 72h", 72), ("after: 180d", 180 * 24)):
            if span not in text:
                raise RuntimeError(f"the orders example no longer has {span}")
            text = text.replace(span, f"after: {self.span(hours)}")
        return text

    @property
    def events_a_minute(self) -> int:
        return round(self.orders_a_day * EVENTS_AN_ORDER / MINUTES_A_DAY)

    def events(self) -> Iterator[Record]:
        """Those after the cut."""
        with (self.folder / "later.tsv").open("rb") as file:
            for line in file:
                topic, key, value = line.rstrip(b"\n").split(b"\t")
                yield topic.decode(), key or None, value

    def minutes(self) -> Iterator[list[Record]]:
        """Each has the day's mean number of events, so that short and long runs compare."""
        events = self.events()
        while minute := list(itertools.islice(events, self.events_a_minute)):
            yield minute

    def late_orders(self, minutes: int, first_due: float, seconds_a_minute: float) -> list[Record]:
        """Unpaid orders whose deadlines fall due as often for each minute fed as the stream's do in a real minute."""
        model = json.loads((self.folder / "first-order.json").read_text())
        a_minute = self.orders_a_day * LATE_SHARE / MINUTES_A_DAY
        records: list[Record] = []
        for i in range(round(minutes * a_minute)):
            due = first_due + i / a_minute * seconds_a_minute
            created = datetime.fromtimestamp(due - self.age_seconds - 72 * HOUR, ZONE)
            key = model["order_id"] - 1000 - i  # the generator leaves these free
            order = model | {"order_id": key, "create_time": f"{created:%Y-%m-%d %H:%M:%S.%f}"}
            records.append((CREATE, str(key).encode(), json.dumps(order).encode()))
        return records
