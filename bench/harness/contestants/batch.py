"""DuckDB and Spark, which are driven from Python."""

import sys
from pathlib import Path

from components.process import LOOPBACK, Command
from harness import meter
from harness.bench import Bench
from harness.jvm import PEERS
from harness.meter import Cost


def run(script: str, bench: Bench, folder: Path, _keep: bool) -> tuple[Cost, Path]:
    python = ("env", f"SPARK_LOCAL_IP={LOOPBACK}", f"PYSPARK_PYTHON={sys.executable}", sys.executable)
    command: Command = [*python, PEERS / script, bench.workload.folder, folder, bench.workload.clock]
    return meter.between_marks(command, folder / "peer.log"), folder / "warehouse"
