"""A single-node Trino, whose Hive catalogs share a metastore, by default one of files."""

import json
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from components import conda
from components.process import LOOPBACK, free_ports, no_proxy, service
from components.queries import Row

VERSION = "434"


class Session:
    """Sends statements over Trino's HTTP protocol, and keeps what SET SESSION sets."""

    def __init__(self, address: str, catalog: str, zone: str) -> None:
        self._url = f"http://{address}/v1/statement"
        self._headers = {"X-Trino-User": "interop", "X-Trino-Catalog": catalog, "X-Trino-Schema": "default"}
        self._headers |= {"X-Trino-Time-Zone": zone, "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME"}
        self._settings: list[str] = []

    def run(self, script: str) -> None:
        """Each statement must end its line."""
        for statement in script.split(";\n")[:-1]:
            self.rows(statement)

    def rows(self, statement: str) -> list[Row]:
        headers = self._headers | {"X-Trino-Session": ",".join(self._settings)}
        request, rows = urllib.request.Request(self._url, statement.encode(), headers), list[Row]()
        while True:
            with no_proxy.open(request, timeout=300) as response:
                self._settings += [
                    s for s in response.headers.get_all("X-Trino-Set-Session", []) if s not in self._settings
                ]
                page = json.load(response)
            if "error" in page:
                raise RuntimeError(f"{page['error']['message']}\n{statement}")
            rows += [tuple(None if cell is None else str(cell) for cell in row) for row in page.get("data", [])]
            if "nextUri" not in page:
                return rows
            request = urllib.request.Request(page["nextUri"], headers=headers)


@contextmanager
def server(
    folder: Path, catalogs: Mapping[str, Mapping[str, str]], zone: str = "UTC", metastore: str = ""
) -> Iterator[str]:
    """Runs a server with its files in an empty folder, and gives its address.

    Each catalog has further properties, or all of them if it names a connector. metastore is a thrift:// address.
    """
    prefix = conda.installed("trino-server", VERSION)
    home, (port,) = prefix / "opt" / "trino-server", free_ports(1)
    address = f"{LOOPBACK}:{port}"
    for name in ("plugin", "catalog", "metastore"):
        (folder / name).mkdir()
    for connector in {properties.get("connector.name", "hive") for properties in catalogs.values()}:
        (folder / "plugin" / connector).symlink_to(home / "plugin" / connector)
    hive = {"connector.name": "hive", "hive.security": "allow-all"}
    if metastore:
        hive["hive.metastore.uri"] = metastore
    else:
        hive |= {"hive.metastore": "file", "hive.metastore.catalog.dir": f"file://{folder}/metastore"}
    for name, properties in catalogs.items():
        _write(
            folder / "catalog" / f"{name}.properties",
            properties if "connector.name" in properties else {**hive, **properties},
        )
    node = {
        "node.environment": "interop",
        "node.bind-ip": LOOPBACK,
        "node.internal-address": LOOPBACK,
        "http-server.http.port": str(port),
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{address}",
        "plugin.dir": str(folder / "plugin"),
        "catalog.config-dir": str(folder / "catalog"),
    }
    config = _write(folder / "config.properties", node)
    options = ["-Xmx2g", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true", f"-Duser.timezone={zone}"]
    command: list[str | Path] = [prefix / "bin" / "java", *options, f"-Dconfig={config}", "-cp", f"{home}/lib/*"]
    with service([*command, "io.trino.server.TrinoServer"], folder / "trino.log") as trino:
        trino.wait_until("Trino has started", lambda: "SERVER STARTED" in trino.log.read_text(), 600)
        yield address


def _write(path: Path, properties: Mapping[str, str]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return path
