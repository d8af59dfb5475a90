"""Whether any input format or example table is much slower than plain JSON orders, for its size."""

from functools import partial
from itertools import chain
from pathlib import Path

from harness import rows, workload
from harness.bench import Bench
from harness.formats import examples, files, framed
from harness.formats.case import Case, Events
from harness.meter import Cost
from harness.results import FormatEntry
from harness.table import Table

ORDERS_MAX = 200_000


def measure(bench: Bench) -> list[FormatEntry]:
    """The first entry is plain JSON with ascending keys, to which the ratios refer."""
    entries = []
    for keys, flags in (("ascending", []), ("random text", ["--text-keys"])):
        folder = workload.emptied(bench.scratch / "formats")
        source = workload.in_files(folder / "input", min(bench.orders, ORDERS_MAX), *flags)
        plain, table = folder / "plain", folder / "table"
        with rows.database() as db:
            events = Events(db, source, folder / "case", text_keys=bool(flags))
            for case in chain(files.cases(events), framed.cases(events), examples.cases(events)):
                costs = bench.repeat(partial(_backfill, case, table, source.clock))
                if not plain.exists():
                    (table / "warehouse").rename(plain)
                elif case.is_orders:
                    rows.compare(plain, table / "warehouse")
                entries.append(FormatEntry(case.title, keys, case.input_bytes, case.events, costs))
    return entries


def _backfill(case: Case, folder: Path, clock: str) -> Cost:
    table = Table(folder, case.definition, case.dimensions, **case.sections)
    return table.backfill(clock, *case.paths, applied=case.events, expired=0)
