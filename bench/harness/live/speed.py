"""Catch-up, backfill, restart and look-ups. The builds take turns, so that a busy moment strikes them alike."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from components.process import ROOT, run
from harness import workload
from harness.live.session import Build, Figures, Session
from harness.measures.figure import Figure
from harness.measures.service import start_and_kill
from harness.meter import Cost
from harness.table import Table
from harness.workload import Broker, Workload


def _costs(what: str, cost: Cost) -> Iterator[Figure]:
    yield Figure(what, cost.wall_seconds, "s", None)
    yield Figure(f"{what}, CPU", cost.cpu_seconds, "s", None)
    yield Figure(f"{what}, peak memory", cost.peak_bytes / 2**20, "MiB", None)


def _round(folder: Path, build: Build, source: Workload, broker: Broker, client: Path) -> Iterator[Figure]:
    table = Table.of(folder, source, None, build.binary)
    os.sync()
    yield from _costs(f"Backfill of {source.orders:,} orders from files", table.load(source))
    table, key = Table.of(folder, source, broker, build.binary), source.orders // 2
    os.sync()
    yield from _costs(f"Catch-up of {source.orders:,} orders from Kafka", table.consume(source.events))
    yield Figure("Ready after a clean stop", start_and_kill(table, key), "s", None)
    with table.ready() as (running, seconds):
        yield Figure("Ready after kill -9", seconds, "s", None)
        found = json.loads(run([client, "--url", f"http://{running.address}", "--each", "1s"]))
    for kind, name in (("open", "open_look_ups"), ("aged-out", "aged_out_look_ups")):
        yield Figure(f"Look-ups of {kind} orders", found[name]["per_second"], "a second", None, more_is_better=True)
        yield Figure(f"Look-ups of {kind} orders, p99", found[name]["p99_ms"], "ms", None)
    yield Figure("Ready after the state folder is lost", start_and_kill(table, key, lose_state=True), "s", None)


def measure(session: Session) -> Figures:
    orders, client = 10 * session.orders_a_day, session.scratch / "api"
    source = workload.in_files(session.cache / f"orders-{orders}" / "input", orders)
    run(["go", "build", "-o", client, "./bench/api"], cwd=ROOT)
    rounds: dict[Build, list[list[Figure]]] = {build: [] for build in session.builds}
    with workload.in_kafka(session.cache / f"orders-{orders}" / "kafka", source) as broker:
        # A broker that has just started is slow, which the first build would pay for.
        Table.of(session.scratch / "table", source, broker, session.builds[0].binary).consume(source.events)
        for i in range(session.rounds):
            for build in session.builds[:: -1 if i % 2 else 1]:
                rounds[build].append(list(_round(session.scratch / "table", build, source, broker, client)))
    for first, *others in rounds.values():
        for figure, *again in zip(first, *others, strict=True):
            figure.value = median(each.value for each in (figure, *again))
    return {build: first for build, (first, *_) in rounds.items()}
