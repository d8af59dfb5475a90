"""Apache Hive inside one JVM, with a Derby metastore in memory and local MapReduce. It opens no port.

Hive 2.3 and 3.1 get their statements from Beeline, and Hive 4.0 from a small program.
"""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.sax.saxutils import escape

from components import conda, java
from components.process import run
from components.queries import Answers, Query, Row, marked_answers, marked_selects

BEELINE = ["org.apache.hive.beeline.BeeLine", "-u", "jdbc:hive2://", "--outputformat=tsv2", "-f"]
CLIENTS = {2: ("hive2", BEELINE), 3: ("hive3", BEELINE), 4: ("hive4sql", ["RunScript"])}
JVM_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    # Hive dates from Java 8, and reaches into these packages.
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "net", "util", "util.concurrent.atomic")),
    "-XX:+IgnoreUnrecognizedVMOptions",
]


def session(
    script: str, queries: Mapping[str, Query], zone: str = "UTC", version: int = 2, settings: Mapping[str, str] = {}
) -> Answers:
    """Runs a script in a new Hive 2.3, 3.1 or 4.0, then the named queries. Cells are as Hive spells them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hive-site.xml").write_text(_site({**_settings(folder), **settings}))
        (folder / "script.sql").write_text(script + marked_selects(queries), encoding="utf-8")
        options = [*JVM_OPTIONS, f"-Duser.timezone={zone}", f"-Duser.home={folder}", f"-Djava.io.tmpdir={folder}"]
        jars, program = CLIENTS[version]
        command = java.command(jars, *options, *program, "script.sql")
        if version == 3:  # it runs on no later Java
            command[0] = conda.installed("openjdk", "8") / "bin" / "java"
        return marked_answers(run(command, cwd=folder, timeout_seconds=1800), list(queries))


def read_files(files: Iterable[Path], types: Mapping[str, str], zone: str = "UTC") -> list[Row]:
    """Reads columns, given with their Hive types, with only the Parquet reader of Hive 4.1, which starts quickly."""
    arguments = [*JVM_OPTIONS, f"-Duser.timezone={zone}", "ReadFiles", ",".join(types), ":".join(types.values())]
    return marked_answers(run(java.command("hive4", *arguments, *files)), ["all"]).rows["all"]


def _settings(folder: Path) -> dict[str, str]:
    return {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": str(folder / "warehouse"),
        "hive.exec.scratchdir": str(folder / "scratch"),
        "hadoop.tmp.dir": str(folder / "hadoop"),
        "mapreduce.jobtracker.staging.root.dir": str(folder / "staging"),
        "hive.query.results.cache.enabled": "false",
        "hive.execution.engine": "mr",
        "hive.exec.counters.pull.interval": "50",
        "hive.fetch.task.conversion": "more",
        "hive.fetch.task.conversion.threshold": "-1",
        # Hands filters to the Parquet reader, so that wrong statistics lose rows.
        "hive.optimize.index.filter": "true",
    }


def _site(settings: Mapping[str, str]) -> str:
    properties = (f"<property><name>{k}</name><value>{escape(v)}</value></property>" for k, v in settings.items())
    return f"<configuration>{''.join(properties)}</configuration>"
