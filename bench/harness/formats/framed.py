"""The orders in Kafka, as Avro and as Protobuf in Confluent's framing."""

import io
import json
from collections.abc import Callable, Iterator
from typing import Any

import fastavro
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import workload
from harness.formats import registry
from harness.formats.case import Case, Events

Encode = Callable[[dict[str, Any]], bytes]

PARTITIONS = 4
AVRO_TYPES = {
    "BIGINT": "long",
    "DOUBLE": "double",
    "BOOLEAN": "boolean",
    "VARCHAR": "string",
    "TIMESTAMP": {"type": "long", "logicalType": "timestamp-millis"},
}
PROTOBUF_TYPES = {"BIGINT": "int64", "DOUBLE": "double", "BOOLEAN": "bool", "VARCHAR": "string", "TIMESTAMP": "int64"}


def _avro(columns: dict[str, str]) -> tuple[str, Encode]:
    fields = [{"name": name, "type": AVRO_TYPES[kind]} for name, kind in columns.items()]
    schema = {"type": "record", "name": "Event", "fields": fields}
    parsed = fastavro.parse_schema(schema)

    def encode(record: dict[str, Any]) -> bytes:
        out = io.BytesIO()
        fastavro.schemaless_writer(out, parsed, record)
        return out.getvalue()

    return json.dumps(schema), encode


def _protobuf(columns: dict[str, str]) -> tuple[str, Encode]:
    file = descriptor_pb2.FileDescriptorProto(name="event.proto", syntax="proto3")
    message, text = file.message_type.add(name="Event"), ""
    for number, (name, kind) in enumerate(columns.items(), 1):
        scalar = PROTOBUF_TYPES[kind]
        message.field.add(name=name, number=number, type=f"TYPE_{scalar.upper()}")
        text += f"{scalar} {name} = {number}; "
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    event = message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))
    first_message = b"\0"
    return f'syntax = "proto3"; message Event {{ {text}}}', lambda row: first_message + event(**row).SerializeToString()


def _produce(events: Events, topic: str, producer: Producer, frame: bytes, encode: Encode) -> int:
    """Gives the bytes sent."""
    time, names, sent = events.time_field(topic), list(events.topics[topic]), 0
    # Times become instants: Shanghai is 8 hours ahead all year.
    result = events.db.execute(f"SELECT * REPLACE (epoch_ms({time} - INTERVAL 8 HOUR) AS {time}) FROM {topic}")
    while batch := result.fetchmany(50_000):
        for row in batch:
            value = frame + encode(dict(zip(names, row, strict=True)))
            producer.produce(topic, value, timestamp=row[-1])
            sent += len(value)
        if producer.flush(120):
            raise RuntimeError(f"Kafka did not take the records of {topic}")
    return sent


def cases(events: Events) -> Iterator[Case]:
    for name, codec in (("avro", _avro), ("protobuf", _protobuf)):
        with workload.new_broker(events.new_folder()) as broker:
            admin = AdminClient(broker.client_settings)
            for creation in admin.create_topics([NewTopic(topic, PARTITIONS, 1) for topic in events.topics]).values():
                creation.result()
            producer = Producer(broker.client_settings | {"compression.type": "snappy", "linger.ms": 100})
            schemas, sent = {}, 0
            for number, (topic, columns) in enumerate(events.topics.items(), 1):
                schemas[number], encode = codec(columns)
                sent += _produce(events, topic, producer, b"\0" + number.to_bytes(4), encode)
            del admin, producer  # or they would call for the broker after it has gone
            with registry.serving(name.upper(), schemas) as url:
                yield events.orders_case(
                    f"{name.capitalize()}, from Kafka",
                    [],
                    sent,
                    topics={topic: {"format": name} for topic in events.topics},
                    kafka={"brokers": [broker.address], "start": "earliest"},
                    schema_registry={"url": url},
                )
