"""Iceberg's catalogs and readers. Those that need other versions than requirements.txt has get their own Python."""

import json
import os
import socket
import sys
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from components import java, spark
from components.process import LOOPBACK, Command, cache_entry, free_ports, no_proxy, run, service
from components.queries import Answers, Query, Row, marked_answers


def _python(name: str, *requirements: str) -> Path:
    with cache_entry(name) as folder:
        if not (folder / "done").exists():
            run([sys.executable, "-m", "venv", folder])
            run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", *requirements], timeout_seconds=1800)
            (folder / "done").touch()
    return folder / "bin" / "python"


@contextmanager
def _serving(command: Command, port: int, log: Path) -> Iterator[str]:
    def listens() -> bool:
        with socket.create_connection((LOOPBACK, port)):
            return True

    with service(command, log) as started:
        started.wait_until("the catalog listens", listens)
        yield f"http://{LOOPBACK}:{port}"


@contextmanager
def rest_catalog(folder: Path) -> Iterator[str]:
    """Runs Iceberg's own server, and gives its address."""
    port = free_ports(1)[0]
    command = java.command("iceberg", "-XX:TieredStopAtLevel=1", "RestServer", str(port), folder)
    with _serving(command, port, folder / "catalog.log") as url:
        yield url


@contextmanager
def glue(folder: Path) -> Iterator[str]:
    """Runs moto, which imitates Glue but takes a stale VersionId."""
    python, port = _python("moto-5.2.7", "moto[server,glue]==5.2.7"), free_ports(1)[0]
    with _serving([python, "-m", "moto.server", "-H", LOOPBACK, "-p", str(port)], port, folder / "moto.log") as url:
        yield url


def glue_table(url: str, name: str) -> Any:
    """moto picks the service by the signature's scope, which it does not check."""
    database, bare = name.split(".")
    headers = {
        "X-Amz-Target": "AWSGlue.GetTable",
        "Content-Type": "application/x-amz-json-1.1",
        "Authorization": "AWS4-HMAC-SHA256 Credential=interop/20260101/us-east-1/glue/aws4_request",
    }
    request = urllib.request.Request(url, json.dumps({"DatabaseName": database, "Name": bare}).encode(), headers)
    with no_proxy.open(request, timeout=30) as response:
        return json.load(response)["Table"]


def java_rows(*table: str) -> list[Row]:
    """Reads with Iceberg's generic reader: from a REST catalog's address and a name, or from a folder."""
    settings = os.environ.get("HADOOP_CONF_DIR")
    command = java.command("iceberg", "-XX:TieredStopAtLevel=1", "ReadTable", *table)
    return marked_answers(run(command, cwd=Path(settings) if settings else None), ["all"]).rows["all"]


def spark_session(script: str, queries: Mapping[str, Query], catalog: Mapping[str, str]) -> Answers:
    """Runs Spark 4.1, the newest that Iceberg has a jar for, with a catalog named iceberg."""
    python = _python("pyspark-4.1.4", "pyspark==4.1.4")
    settings = {
        "spark.driver.extraClassPath": java.classpath("iceberg-spark"),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.iceberg": "org.apache.iceberg.spark.SparkCatalog",
        **{f"spark.sql.catalog.iceberg.{key}": value for key, value in catalog.items()},
    }
    home = next(python.parents[1].glob("lib/*/site-packages/pyspark"))
    return spark.session(script, queries, home=home, spark_settings=settings)


_DUCKDB = """
import glob, json, sys, sysconfig, duckdb
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET enable_progress_bar = false")
for name in ("avro", "httpfs", "iceberg"):
    pattern = f"{sysconfig.get_path('purelib')}/duckdb_extension_{name}/**/{name}.duckdb_extension"
    db.load_extension(glob.glob(pattern, recursive=True)[0])
"""


def duckdb_program(program: str, *arguments: str) -> str:
    """Runs Python with db, a connection to DuckDB 1.5, the newest whose signed Iceberg extension is on PyPI."""
    packages = ["duckdb", *(f"duckdb-extension-{name}" for name in ("avro", "httpfs", "iceberg"))]
    python = _python("duckdb-1.5.5", *(f"{package}==1.5.5" for package in packages))
    return run([python, "-c", _DUCKDB + program, *arguments])


def duckdb_rows(script: str, queries: Sequence[Query]) -> list[list[Row]]:
    program = """
db.execute(sys.argv[1])
print(json.dumps([db.sql(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})").fetchall() for query in sys.argv[2:]]))
"""
    answers = json.loads(duckdb_program(program, script, *(query.standard_sql() for query in queries)))
    return [[tuple(row) for row in rows] for rows in answers]
