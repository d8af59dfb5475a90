"""Every type, timestamp layout and awkward name, from a backfill to each reader."""

import json
from datetime import date, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest
from tables import assert_same_rows, parsed, published

from components import accrue, hive

ZONE = "Asia/Shanghai"
LAYOUTS = ["int96_local", "int96_instant", "int64_local"]
AWKWARD = 'it\'s "a"; -- 注释 \\n ${env:HOME} `x`'
CHANNELS = ["app", "小程序 a/b's;${x}=50%", 'q"#:?*[\\]^{,}+']
TYPES = {
    "id": "bigint",
    "select": "int",
    "ratio": "double",
    "flag": "boolean",
    "label": "string",
    "seen": "timestamp",
    "due": "date",
    "price": "decimal(8,2)",
    "huge": "decimal(38,10)",
}
COLUMNS = [*TYPES, "channel"]
DUCKDB_TYPES = [{"int": "INTEGER", "string": "VARCHAR"}.get(t, t.upper()) for t in [*TYPES.values(), "string"]]


def make_row(i):
    cells = (
        -i,
        (i - 3000) / 4,
        i % 2 == 0,
        ["已签收", "a", "", "é😀", AWKWARD][i % 5] + str(i) * (i % 11 > 0),
        datetime(2026, 6, 11, 23, 30, 0, 123456) + timedelta(seconds=i),
        date(2026, 1, 1) + timedelta(days=i // 100),
        Decimal(i - 500).scaleb(-2),
        Decimal(f"{(3000 - i) * 10**23}.0000000001"),
    )
    # Nulls come singly, and for whole pages.
    null = i % 7 == 3 or i >= 4000
    return (2**53 + i, *(None if null else cell for cell in cells), CHANNELS[i if i < len(CHANNELS) else 0])


ROWS = [make_row(i) for i in range(9000)]
FILTERS = {
    "true": lambda r: True,
    f"id = {2**53 + 2501}": lambda r: r.id == 2**53 + 2501,
    "`select` < -3990": lambda r: r.select < -3990,
    "ratio >= 0": lambda r: r.ratio >= 0,
    "flag = true": lambda r: r.flag,
    "label = '已签收2500'": lambda r: r.label == "已签收2500",
    "label = ''": lambda r: r.label == "",
    "label IS NULL": lambda r: r.label is None,
    "seen IS NULL": lambda r: r.seen is None,
    "seen < timestamp '2026-06-12 00:00:00'": lambda r: r.seen < datetime(2026, 6, 12),
    "due = date '2026-02-01'": lambda r: r.due == date(2026, 2, 1),
    "price < -4.5": lambda r: r.price < Decimal("-4.5"),
    "huge < 0": lambda r: r.huge < 0,
    "channel = 'app'": lambda r: r.channel == "app",
}


def rows_where(where):
    def holds(row):
        try:
            return FILTERS[where](SimpleNamespace(**dict(zip(COLUMNS, row, strict=True))))
        except TypeError:  # a comparison with null
            return False

    rows = list(filter(holds, ROWS))
    assert rows, where
    return rows


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The same rows in each layout, under a folder whose name a URL would change."""
    root = tmp_path_factory.mktemp("readers") / "仓 库%20's"
    root.mkdir()
    events = root / "events.jsonl"
    records = (dict(zip(COLUMNS, row, strict=True), at="2026-06-11") for row in ROWS)
    events.write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
    columns = [{"name": name, "type": kind, "from": "seen"} for name, kind in (TYPES | {"channel": "string"}).items()]
    columns[0] = {"name": "id", "type": "bigint", "key": True}
    columns[1]["comment"] = "${AWKWARD}"
    columns[2]["comment"] = "长" * 300
    made = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWKWARD", AWKWARD)
        for layout in LAYOUTS:
            config = accrue.configure(
                root / f"{layout}.yaml",
                f"table: readers.{layout}\ntimezone: {ZONE}",
                comment="two\nlines",
                milestones=[{"name": "seen", "topic": "events", "time": "at"}],
                columns=columns,
                partitions=[{"name": "channel"}],
                state={"dir": f"state-{layout}"},
                sink={"location": layout, "timestamps": layout},
            )
            accrue.call("backfill", "-c", config, events)
            ddl = accrue.call("ddl", "-c", config, "--engine", "hive")
            made[layout] = SimpleNamespace(location=root / layout, ddl=ddl)
    return made


@pytest.mark.parametrize("layout", LAYOUTS)
def test_duckdb(tables, layout):
    table = published(tables[layout].location)
    assert (table.columns, list(map(str, table.types))) == (COLUMNS, DUCKDB_TYPES)
    if layout == "int96_instant":  # DuckDB shows these in UTC
        table = table.select("* REPLACE (seen + INTERVAL 8 HOUR AS seen)")
    for where in FILTERS:
        assert_same_rows(table.filter(where.replace("`", '"')).fetchall(), rows_where(where))


# Hive 2.3 reads no int64_local, and shows int96_instant in its own zone.
@pytest.mark.parametrize(("layout", "zone"), [("int96_local", "America/Denver"), ("int96_instant", ZONE)])
def test_hive_2_runs_the_ddl_twice_and_reads_the_table(tables, layout, zone):
    name = f"readers.{layout}"
    queries = {where: hive.Query(name, COLUMNS, where) for where in FILTERS}
    answers = hive.session(tables[layout].ddl * 2 + f"DESCRIBE {name};\n", queries, zone)
    described = [line for line in answers.printed.splitlines() if line.startswith("select\t")]
    assert described == ["select\tint\t" + json.dumps(AWKWARD, ensure_ascii=False)[1:-1]]  # DESCRIBE escapes as JSON
    for where, rows in answers.rows.items():
        assert_same_rows(parsed(rows, DUCKDB_TYPES), rows_where(where))


@pytest.mark.parametrize("zone", ["UTC", ZONE])
def test_hive_4_reads_every_layout(tables, zone):
    files = [file for table in tables.values() for file in table.location.glob("**/*.parquet")]
    rows = parsed(hive.read_with_hive4(files, TYPES, zone), DUCKDB_TYPES[:-1])
    assert_same_rows(rows, [row[:-1] for row in ROWS] * len(LAYOUTS))
