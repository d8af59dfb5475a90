"""Compares tables in DuckDB."""

from pathlib import Path

import duckdb


def database() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return db


def _read(db: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    if path.is_file():
        return db.read_csv(str(path), all_varchar=True)
    return db.read_parquet(f"{path}/dt=*/**/*.parquet", hive_partitioning=True)


def compare(reference: Path, other: Path) -> int:
    """Fails unless a CSV file or a warehouse has exactly the reference's rows. Tells how many columns were compared.

    Those are all that both have, but for etl_time, which depends on when a job ran.
    """
    with database() as db:
        want, got = _read(db, reference), _read(db, other)
        types = {
            name: kind
            for name, kind in zip(want.columns, want.types, strict=True)
            if name in got.columns and name != "etl_time" and not name.startswith("_")
        }
        columns = ", ".join(f"{name}::{kind} AS {name}" for name, kind in types.items())
        want.select(columns).create_view("want")
        got.select(columns).create_view("got")
        differences = db.sql("""
            SELECT 'missing' AS fault, * FROM (FROM want EXCEPT ALL FROM got)
            UNION ALL SELECT 'surplus', * FROM (FROM got EXCEPT ALL FROM want)
            ORDER BY order_id LIMIT 4""").fetchall()
    if differences:
        shown = "\n".join(", ".join(map(str, row)) for row in [("", *types), *differences])
        raise RuntimeError(f"{other} differs from {reference}. The first rows:\n{shown}")
    return len(types)
