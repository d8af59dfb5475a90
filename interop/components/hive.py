"""Apache Hive inside one JVM. It opens no port.

Hive 2.3 runs whole: Beeline, an embedded server and a Derby metastore in memory. Queries must be fetch tasks:
projections and filters, but no joins, sorts or aggregates. Of Hive 4, only the Parquet reader runs.
"""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from components import java
from components.process import run

Row = tuple[str | None, ...]

BEELINE = ["org.apache.hive.beeline.BeeLine", "-u", "jdbc:hive2://", "--outputformat=tsv2"]
JVM_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    # Hive dates from Java 8, and reaches into these packages.
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "net", "util", "util.concurrent.atomic")),
]
ROW_MARK = "row-of-query-"


@dataclass(frozen=True)
class Query:
    table: str
    columns: Sequence[str]
    where: str = "true"

    def sql(self, number: int) -> str:
        # In hexadecimal, no cell can be mistaken for a null, a separator or the client's chatter.
        # CAST would not do: in Hive 2.3 it makes null of a decimal with over 20 digits before the point.
        cells = ", ".join(f"nvl(hex(concat(`{column}`, '')), '-')" for column in self.columns)
        return f"SELECT concat_ws(',', '{ROW_MARK}{number}', {cells}) FROM {self.table} WHERE {self.where};\n"


@dataclass(frozen=True)
class Answers:
    rows: Mapping[str, list[Row]]
    printed: str


def session(script: str, queries: Mapping[str, Query], zone: str = "UTC") -> Answers:
    """Runs a script in a new Hive 2.3, then the named queries. Cells are as Hive spells them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hive-site.xml").write_text(_site(folder))
        selects = "".join(query.sql(number) for number, query in enumerate(queries.values()))
        (folder / "script.sql").write_text(script + selects, encoding="utf-8")
        options = [*JVM_OPTIONS, f"-Duser.timezone={zone}", f"-Duser.home={folder}", f"-Djava.io.tmpdir={folder}"]
        printed = run(java.command("hive2", *options, *BEELINE, "-f", "script.sql"), cwd=folder)
    return Answers(dict(zip(queries, _rows(printed, len(queries)), strict=True)), printed)


def read_with_hive4(files: Iterable[Path], types: Mapping[str, str], zone: str = "UTC") -> list[Row]:
    """Reads columns, given with their Hive types, from Parquet files."""
    arguments = [*JVM_OPTIONS, f"-Duser.timezone={zone}", "ReadFiles", ",".join(types), ":".join(types.values())]
    return _rows(run(java.command("hive4", *arguments, *files)), 1)[0]


def _rows(printed: str, queries: int) -> list[list[Row]]:
    rows: list[list[Row]] = [[] for _ in range(queries)]
    # Parquet logs to standard output too, so a row need not start its line.
    for number, cells in re.findall(ROW_MARK + r"(\d+),([-,0-9a-fA-F]*)$", printed, re.MULTILINE):
        rows[int(number)].append(tuple(None if c == "-" else bytes.fromhex(c).decode() for c in cells.split(",")))
    return rows


def _site(folder: Path) -> str:
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": str(folder / "warehouse"),
        "hive.exec.scratchdir": str(folder / "scratch"),
        "hive.fetch.task.conversion": "more",
        "hive.fetch.task.conversion.threshold": "-1",
        # Hands filters to the Parquet reader, so that wrong statistics lose rows.
        "hive.optimize.index.filter": "true",
    }
    properties = (f"<property><name>{k}</name><value>{escape(v)}</value></property>" for k, v in settings.items())
    return f"<configuration>{''.join(properties)}</configuration>"
