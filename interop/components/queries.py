"""Queries and their answers, in one shape for every engine."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Row = tuple[str | None, ...]

ROW_MARK = "row-of-query-"


@dataclass(frozen=True)
class Query:
    """Names are quoted as in Hive. The table may be a subquery with an alias."""

    table: str
    columns: Sequence[str]
    where: str = "true"

    def standard_sql(self) -> str:
        return f"SELECT `{'`, `'.join(self.columns)}` FROM {self.table} WHERE {self.where}".replace("`", '"')


@dataclass(frozen=True)
class Answers:
    rows: Mapping[str, list[Row]]
    printed: str = ""


def marked_selects(queries: Mapping[str, Query]) -> str:
    """A script for Hive's or Spark's client, whose output marked_answers reads."""
    script = ""
    for number, query in enumerate(queries.values()):
        # In hexadecimal, no cell can be mistaken for a null, a separator or the client's chatter.
        # CAST would not do: in Hive 2.3 it makes null of a decimal with over 20 digits before the point.
        cells = ", ".join(f"nvl(hex(concat(`{column}`, '')), '-')" for column in query.columns)
        script += f"SELECT concat_ws(',', '{ROW_MARK}{number}', {cells}) FROM {query.table} WHERE {query.where};\n"
    return script


def marked_answers(printed: str, names: Sequence[str]) -> Answers:
    rows: dict[str, list[Row]] = {name: [] for name in names}
    # Parquet logs to standard output too, so a row need not start its line.
    for number, cells in re.findall(ROW_MARK + r"(\d+),([-,0-9a-fA-F]*)$", printed, re.MULTILINE):
        row = tuple(None if cell == "-" else bytes.fromhex(cell).decode() for cell in cells.split(","))
        rows[names[int(number)]].append(row)
    return Answers(rows, printed)
