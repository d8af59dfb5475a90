"""An input to time, and the generated events from which each is derived."""

from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from harness.workload import Workload, emptied


@dataclass
class Case:
    title: str
    definition: str
    dimensions: Path
    # With none, the topics are replayed.
    paths: list[Path]
    input_bytes: int
    events: int
    sections: dict[str, object] = field(default_factory=dict)
    is_orders: bool = True


def size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


class Events:
    """Loads each topic into a flat DuckDB table of its name, with the time as its last column."""

    def __init__(self, db: duckdb.DuckDBPyConnection, source: Workload, folder: Path, *, text_keys: bool) -> None:
        self.db, self.source, self.text_keys, self._folder = db, source, text_keys, folder
        # For each topic, its columns and their types.
        self.topics: dict[str, dict[str, str]] = {}
        for file in source.files:
            flat = db.read_json(str(file)).set_alias("event").select("unnest(event, recursive := true)")
            kinds = {
                name: str(kind) if str(kind) in ("BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP") else "VARCHAR"
                for name, kind in zip(flat.columns, flat.types, strict=True)
            }
            flat.select(", ".join(f'"{name}"::{kind} AS "{name}"' for name, kind in kinds.items())).create(file.stem)
            self.topics[file.stem] = kinds

    def time_field(self, topic: str) -> str:
        return list(self.topics[topic])[-1]

    def new_folder(self) -> Path:
        """For one case's files. It replaces those of the case before."""
        return emptied(self._folder)

    def export(self, query: str, file: Path, options: str) -> int:
        """Gives the number of rows."""
        return int(self.db.execute(f"COPY ({query}) TO $file ({options})", {"file": str(file)}).fetchall()[0][0])

    def orders_case(self, title: str, paths: list[Path], input_bytes: int, **sections: object) -> Case:
        source = self.source
        return Case(title, source.definition, source.folder, paths, input_bytes, source.events, sections)
