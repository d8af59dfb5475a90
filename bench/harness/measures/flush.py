"""Small inputs. Each figure is a whole backfill, from start to exit, so it includes opening the table."""

import itertools
from pathlib import Path

from harness import rows
from harness.bench import Bench, medians
from harness.measures.figure import Figure
from harness.meter import Cost
from harness.table import Table

CREATE, PAY = "dwd_trade_order_create_di", "dwd_trade_order_pay_di"


def scattered(bench: Bench) -> list[Figure]:
    table, count = bench.table(), min(10_000, bench.orders // 2)
    table.load(bench.workload)
    changes, days = bench.scratch / f"{PAY}.jsonl", itertools.count(1)

    def change() -> Cost:
        # A payment on an earlier day than any so far replaces the row's.
        with rows.database() as db:
            db.read_parquet(f"{bench.reference}/dt=*/*.parquet").create_view("orders")
            db.execute(
                """COPY (SELECT order_id, create_time - to_days($days) AS pay_time
                FROM orders ORDER BY hash(order_id, $days) LIMIT $count) TO $file (FORMAT json)""",
                {"days": next(days), "count": count, "file": str(changes)},
            )
        return table.backfill(bench.workload.clock, changes, changed=count)

    costs = bench.repeat(change)
    title = f"Flush of {count:,} scattered changes into {bench.orders:,} rows"
    return [Figure(title, medians(costs).wall_seconds, "s", 3, 1, runs=costs)]


def _new_orders(file: Path, day: str, first: int, count: int) -> Path:
    with rows.database() as db:
        db.execute(
            """COPY (
                SELECT md5(n::VARCHAR)::UUID::VARCHAR AS order_id, (hash(n) % 5000000)::BIGINT AS user_id,
                    2001 + n % 400 AS shop_id, 100001 + n % 5000 AS item_id, '310100' AS city_code,
                    (n % 100000 * 0.01)::DECIMAL(16, 2) AS order_amount, order_amount AS pay_amount, 1 AS buy_qty,
                    $day::TIMESTAMP + to_seconds(n % 86400) AS create_time
                FROM range($first, $end) AS numbers(n)
            ) TO $file (FORMAT parquet)""",
            {"day": day, "first": first, "end": first + count, "file": str(file)},
        )
    return file


def new_keys(bench: Bench) -> list[Figure]:
    source, size, count = bench.workload, 10 * bench.orders, min(100_000, bench.orders)
    definition = source.definition.replace("type: bigint, key: true", "type: string, key: true")
    file, firsts = bench.scratch / f"{CREATE}.parquet", itertools.count(size, count)

    def new_table() -> Table:
        return Table(bench.scratch / "table", definition, source.folder)

    def add(table: Table) -> Cost:
        return table.backfill(source.clock, _new_orders(file, source.end, next(firsts), count), added=count)

    into_empty = bench.repeat(lambda: add(new_table()))
    full = new_table()
    full.backfill(source.clock, _new_orders(file, source.end, 0, size), rows=size)
    into_full = bench.repeat(lambda: add(full))
    empty_seconds, full_seconds = medians(into_empty).wall_seconds, medians(into_full).wall_seconds
    title = (
        f"Flush of {count:,} new random keys into a partition of {size:,} rows ({full_seconds:.2f} s),"
        f" against an empty one ({empty_seconds:.2f} s)"
    )
    return [Figure(title, full_seconds / empty_seconds, "×", 2, 1, runs=into_empty + into_full)]


def small(bench: Bench) -> list[Figure]:
    events = bench.scratch / f"{CREATE}.jsonl"
    with (bench.workload.folder / events.name).open() as lines:
        events.write_text("".join(itertools.islice(lines, 100)))
    costs = bench.repeat(lambda: bench.table().backfill(bench.workload.clock, events, applied=100))
    return [Figure("A backfill of 100 events", 1000 * medians(costs).wall_seconds, "ms", 200, 50, runs=costs)]
