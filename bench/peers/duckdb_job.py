"""Runs duckdb.sql. Arguments: INPUT-FOLDER OUTPUT-FOLDER CLOCK."""

import os
import sys
from pathlib import Path

import duckdb

from marks import timed

source, target, clock = sys.argv[1:]
script = Path(__file__).with_name("duckdb.sql").read_text()
os.chdir(target)
db = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
db.execute("SET enable_progress_bar = false")
db.execute("SET VARIABLE source = ?", [source + "/"])
db.execute("SET VARIABLE clock = ?::TIMESTAMP", [clock])
with timed():
    db.execute(script)
