"""The orders in each kind of file."""

import json
from collections.abc import Callable, Iterator

from harness.formats.case import Case, Events, size

JSON = "FORMAT json"
# Writes a column of text as it is, a value on each line.
LINES = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01'"
CONNECT_TYPES = {"BIGINT": "int64", "DOUBLE": "double", "BOOLEAN": "boolean", "VARCHAR": "string", "TIMESTAMP": "int64"}


def cases(events: Events) -> Iterator[Case]:
    """Each case's files last until the next is asked for."""

    def written(
        title: str,
        suffix: str,
        options: str,
        query: Callable[[Events, str], str] = lambda _, topic: f"FROM {topic}",
        settings: Callable[[str], dict[str, object]] = lambda _: {"format": "json"},
    ) -> Case:
        folder = events.new_folder()
        paths = [folder / f"{topic}{suffix}" for topic in events.topics]
        for topic, path in zip(events.topics, paths, strict=True):
            events.export(query(events, topic), path, options)
        return events.orders_case(title, paths, size(paths), topics={topic: settings(topic) for topic in events.topics})

    def changes(title: str, name: str, query: Callable[[Events, str], str]) -> Case:
        return written(title, ".jsonl", JSON, query, lambda _: {"format": name})

    plain = events.source.files
    yield events.orders_case("JSON Lines", plain, size(plain))
    for codec, suffix in (("gzip", ".gz"), ("zstd", ".zst")):
        folder = events.new_folder()
        for file in plain:
            events.db.read_csv(str(file), header=False, sep="\x01", quotechar="").create_view("lines")
            events.export("FROM lines", folder / f"{file.name}{suffix}", f"{LINES}, COMPRESSION {codec}")
        yield events.orders_case(f"JSON Lines, {codec} (bytes uncompressed)", sorted(folder.iterdir()), size(plain))
    yield written("JSON array", ".json", f"{JSON}, ARRAY true")
    yield written("CSV", ".csv", "FORMAT csv")
    yield written(
        "Hive text", "", LINES, settings=lambda topic: {"delimiter": "\x01", "header": list(events.topics[topic])}
    )
    yield written("Parquet (bytes as stored)", ".parquet", "FORMAT parquet, COMPRESSION snappy")
    yield changes("Debezium", "debezium", _debezium)
    yield changes("Debezium with a schema", "debezium", _debezium_with_schema)
    yield changes("Canal", "canal", _canal)
    yield changes("Maxwell", "maxwell", _maxwell)


def _debezium(events: Events, topic: str) -> str:
    time = events.time_field(topic)
    return f"""
        SELECT NULL AS before, event AS after,
            {{version: '3.0.0.Final', connector: 'mysql', name: 'shop', ts_ms: {time}, snapshot: 'false', db: 'shop',
                "table": '{topic}', server_id: 1, file: 'binlog.000001', pos: {time} % 1000000}} AS source,
            'c' AS op, {time} AS ts_ms
        FROM (SELECT * REPLACE (epoch_ms({time}) AS {time}) FROM {topic}) AS event"""


def _debezium_with_schema(events: Events, topic: str) -> str:
    fields = [
        {"type": CONNECT_TYPES[kind], "optional": True, "field": name}
        | ({"name": "io.debezium.time.Timestamp", "version": 1} if kind == "TIMESTAMP" else {})
        for name, kind in events.topics[topic].items()
    ]
    images = [{"type": "struct", "fields": fields, "optional": True, "field": name} for name in ("before", "after")]
    schema = json.dumps({"type": "struct", "fields": images, "name": f"shop.{topic}.Envelope"}, separators=(",", ":"))
    return f"SELECT '{schema}'::JSON AS schema, payload FROM ({_debezium(events, topic)}) AS payload"


def _canal(events: Events, topic: str) -> str:
    return f"""
        SELECT [event] AS data, 'shop' AS database, epoch_ms({events.time_field(topic)}::TIMESTAMP) AS es,
            false AS isDdl, NULL AS old, ['order_id'] AS pkNames, '' AS sql, '{topic}' AS "table", es AS ts,
            'INSERT' AS type
        FROM (SELECT COLUMNS(*)::VARCHAR FROM {topic}) AS event"""


def _maxwell(events: Events, topic: str) -> str:
    return f"""
        SELECT 'shop' AS database, '{topic}' AS "table", 'insert' AS type,
            epoch({events.time_field(topic)})::BIGINT AS ts, event AS data
        FROM {topic} AS event"""
