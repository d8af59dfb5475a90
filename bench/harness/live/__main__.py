"""The command line of bench/live."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from components import accrue
from harness.live import flushes, iceberg, memory, paimon, publishing, size, sizing, speed
from harness.live.session import Build, Figures, Session
from harness.live.stream import MINUTES_MAX
from harness.measures.figure import Figure
from harness.report import markdown_table

PARTS: dict[str, Callable[[Session], Figures]] = {
    "flush": flushes.ten_days,
    "large": flushes.hundred_days,
    "publishing": publishing.tenth,
    "publishing-whole": publishing.whole,
    "size": size.measure,
    "growing-rows": memory.growing_rows,
    "large-records": memory.large_records,
    "speed": speed.measure,
    "iceberg": iceberg.upkeep,
    "iceberg-freshness": iceberg.freshness,
    "iceberg-catch-up": iceberg.catch_up,
    "paimon": paimon.race,
    "sizing": sizing.measure,
}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "accrue-bench"


def _names(text: str) -> list[str]:
    if unknown := [name for name in text.split(",") if name not in PARTS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is none of {', '.join(PARTS)}")
    return list(dict.fromkeys(text.split(",")))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/live", description="Measure what live traffic costs accrue.")
    add = parser.add_argument
    add("binaries", nargs="*", type=Path, metavar="BINARY", help="the builds to compare (default: this checkout's)")
    usual = [name for name in PARTS if name != "publishing-whole"]
    add("--only", type=_names, default=usual, metavar="NAMES", help=f"separated by commas: {', '.join(PARTS)}")
    add("--orders-a-day", type=int, default=200_000, metavar="N", help="default: %(default)s")
    add("--minutes", type=int, default=1000, metavar="N", help="fed by flush, large and iceberg (default: %(default)s)")
    add("--flush-every-ms", type=int, default=150, metavar="N", help="how long each lasts (default: %(default)s)")
    add("--rounds", type=int, default=3, metavar="N", help="of speed and of scans (default: %(default)s)")
    add("--commits", type=int, default=12, metavar="N", help="measured by paimon (default: %(default)s)")
    add("--cache", type=Path, default=CACHE, metavar="DIR", help="keeps the inputs (default: %(default)s)")
    options = parser.parse_args()
    if not 1 <= options.minutes <= MINUTES_MAX or options.orders_a_day < 2000:
        parser.error(f"--minutes must be from 1 to {MINUTES_MAX}, and --orders-a-day at least 2000")
    if not 1 <= options.commits <= paimon.COMMITS_MAX:
        parser.error(f"--commits must be from 1 to {paimon.COMMITS_MAX}")
    if min(options.rounds, options.flush_every_ms) < 1:
        parser.error("--rounds and --flush-every-ms must be at least 1")
    if missing := [binary for binary in options.binaries if not binary.is_file()]:
        parser.error(f"{missing[0]} is not a file")
    return options


def _cell(figure: Figure) -> str:
    return f"**{figure.spelled()}**" if figure.must and not figure.meets(figure.must) else figure.spelled()


def _markdown(figures: Figures) -> str:
    heads = "|".join(["Measure", *(f"{build.binary}:" for build in figures), "Must:", "Goal:"])
    rows = zip(*figures.values(), strict=True)
    return markdown_table(heads, [[row[-1].title, *map(_cell, row), *row[-1].spelled_targets()] for row in rows])


def main() -> None:
    options, failed = _options(), []
    builds = [Build(binary.resolve()) for binary in dict.fromkeys(options.binaries or [accrue.binary()])]
    cache = options.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="scratch-", dir=cache)))
        sizes = options.orders_a_day, options.minutes, options.flush_every_ms, options.rounds, options.commits
        session = Session(builds, cache, scratch, *sizes, cleanup)
        for name in options.only:
            since = time.monotonic()
            try:
                print(_markdown(PARTS[name](session)), end="\n\n", flush=True)
                print(f"{name} took {time.monotonic() - since:.0f} s\n", file=sys.stderr)
            except RuntimeError as error:
                print(f"{name} failed: {error}\n", file=sys.stderr)
                failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
