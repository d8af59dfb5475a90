"""Tables, the statements that accrue prints for them, and one way to have any engine run them."""

import re
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import duckdb
from tables import parsed

from components import accrue, hive, spark, trino
from components.queries import Query

LAYOUTS = ["int96_local", "int96_instant", "int64_local"]
DIALECTS = ["hive", "spark", "trino", "duckdb"]


def dialect(engine):
    return engine.rstrip("234")


@dataclass
class Declared:
    """What `accrue ddl` has printed for a table. Trino gets a catalog with the properties that the notes ask for."""

    scripts: dict = field(default_factory=lambda: dict.fromkeys(DIALECTS, ""))
    properties: dict = field(default_factory=dict)

    @property
    def catalog(self):
        return re.sub(r"\W", "_", "_".join(["hive", *self.properties.values()])).lower()

    def print(self, config, *flags, dialects=DIALECTS):
        notes = accrue.call("ddl", "-c", config, "--engine", "trino")
        self.properties = dict(re.findall(r"(hive\.(?:parquet|allow|timestamp-)[\w.-]+)=([\w/+:-]+)", notes))
        for name in dialects:
            options = ["--engine", name, "--trino-catalog", self.catalog, *flags]
            self.scripts[name] += accrue.call("ddl", "-c", config, *options)
        return self


@dataclass
class Ask:
    """A query of a table. A bare one goes without what the statements' notes ask for: to Trino's default catalog."""

    table: Declared
    query: Query
    types: list
    bare: bool = False


def answers(engine, zone, asks, metastore=""):
    """Starts an engine in a zone, runs the tables' statements, and gives each query's rows as Python values."""
    tables = list({id(ask.table): ask.table for ask in asks.values()}.values())
    script = "".join(table.scripts[dialect(engine)] for table in tables)
    queries = {name: ask.query for name, ask in asks.items()}
    settings = {"hive.metastore.uris": metastore}
    if engine == "duckdb":
        db = duckdb.connect(config={"autoinstall_known_extensions": False})
        db.execute(f"SET TimeZone = '{zone}'; {script}")
        return {name: db.sql(query.standard_sql()).fetchall() for name, query in queries.items()}
    if engine == "trino":
        rows = _trino(zone, tables, asks, metastore)
    elif engine == "spark":
        rows = spark.session(f"{script}SET TIME ZONE LOCAL;\n", queries, zone, settings).rows
    else:
        rows = hive.session(script, queries, zone, int(engine[-1]), settings).rows
    return {name: parsed(rows[name], ask.types) for name, ask in asks.items()}


def _trino(zone, tables, asks, metastore):
    catalogs = {"hive": {}} | {table.catalog: table.properties for table in tables}
    with tempfile.TemporaryDirectory() as folder, trino.server(Path(folder), catalogs, zone, metastore) as address:
        sessions = {catalog: trino.Session(address, catalog, zone) for catalog in catalogs}
        sessions["hive"].run(
            "CREATE SCHEMA IF NOT EXISTS default;\nSET SESSION hive.timestamp_precision = 'MICROSECONDS';\n"
        )
        for table in tables:
            sessions[table.catalog].run(table.scripts["trino"])
        return {
            name: sessions["hive" if ask.bare else ask.table.catalog].rows(ask.query.standard_sql())
            for name, ask in asks.items()
        }


def moved(rows, source, target):
    """Rows with their times, taken as one zone's, on another's wall clock."""

    def move(cell):
        if not isinstance(cell, datetime) or cell.year == 9999:
            return cell
        return cell.replace(tzinfo=source).astimezone(UTC).astimezone(target).replace(tzinfo=None)

    return [tuple(map(move, row)) for row in rows]
