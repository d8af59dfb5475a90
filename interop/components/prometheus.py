"""A Prometheus server, and promtool."""

import json
import shutil
import tempfile
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from components import conda
from components.process import LOOPBACK, Command, Service, cache_entry, free_ports, no_proxy, run, service


def promtool() -> Path:
    """The one on PATH, or else Debian's, unpacked into the cache: conda-forge's Prometheus comes without it."""
    with cache_entry("debian-prometheus") as unpacked, tempfile.TemporaryDirectory() as name:
        program = Path(shutil.which("promtool") or unpacked / "usr/bin/promtool")
        if not program.exists():
            apt = ["apt-get", "-o", f"Dir::State::Lists={name}", "-o", f"Dir::Cache={name}"]  # so it needs no root
            run([*apt, "update"])
            run([*apt, "download", "prometheus"], cwd=Path(name))
            run(["dpkg-deb", "--extract", *Path(name).glob("*.deb"), unpacked])
    return program


@dataclass
class Prometheus(Service):
    address: str

    def api(self, path: str, **parameters: str) -> Any:
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with no_proxy.open(url, timeout=10) as response:
            return json.load(response)["data"]

    def values(self, query: str) -> list[float]:
        """The present values of a query's series, leaving out NaN."""
        samples = [series["value"][1] for series in self.api("query", query=query)["result"]]
        return [float(sample) for sample in samples if sample != "NaN"]


@contextmanager
def scraping(folder: Path, settings: Path, target: str, token: Path) -> Iterator[Prometheus]:
    """Runs a copy of a settings folder, changed to scrape another target every second."""
    copy = shutil.copytree(settings, folder / "prometheus") / "prometheus.yml"
    text = copy.read_text()
    for old, new in {"accrue:8080": target, "/etc/accrue/token": str(token), " 15s": " 1s", " 30s": " 1s"}.items():
        assert old in text, old
        text = text.replace(old, new)
    copy.write_text(text)
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    command: Command = [
        conda.installed("prometheus", "2.34.0") / "bin" / "prometheus",
        *(f"--config.file={copy}", f"--storage.tsdb.path={copy.parent / 'data'}", f"--web.listen-address={address}"),
    ]
    with service(command, folder / "prometheus.log") as started:
        prometheus = Prometheus(started.process, started.log, address)
        prometheus.wait_until("the target is scraped", lambda: prometheus.values("up") == [1])
        yield prometheus
