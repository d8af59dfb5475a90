"""The size of readers' files, beside DuckDB's for the same rows."""

from harness import rows, workload
from harness.live.session import Figures, Session
from harness.measures.figure import Figure
from harness.meter import size_bytes
from harness.table import Table

ORDERS = 200_000


def measure(session: Session) -> Figures:
    source, figures = workload.in_files(session.cache / f"orders-{ORDERS}" / "input", ORDERS), {}
    for build in session.builds:
        table = Table.of(session.scratch / "table", source, None, build.binary)
        table.load(source)
        copy = table.folder / "duckdb"
        with rows.database() as db:
            read = db.read_parquet(list(map(str, table.readers_files())), hive_partitioning=True)
            read.select(*(name for name in read.columns if not name.startswith("_"))).create_view("orders")
            db.execute(
                "SET threads = 1; COPY (FROM orders ORDER BY order_id) TO $copy"
                " (FORMAT parquet, COMPRESSION snappy, PARTITION_BY dt)",
                {"copy": str(copy)},
            )
        ours, theirs = (size_bytes(files) / ORDERS for files in (table.readers_files(), copy.rglob("*.parquet")))
        figures[build] = [
            Figure(f"Readers' bytes a row, {ORDERS:,} orders over 30 days", ours, "bytes", 120, round(theirs, 1)),
            Figure("DuckDB's, for the same columns and folders with Snappy", theirs, "bytes", None),
        ]
    return figures
