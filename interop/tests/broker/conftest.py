import pytest
from faults import Job

from components import kafka

# Compaction, retention and the end of a login's session come within seconds.
SHORT_INTERVALS = """\
log.cleaner.backoff.ms=500
log.initial.task.delay.ms=0
log.retention.check.interval.ms=500
connections.max.reauth.ms=2000
"""


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    with kafka.node(tmp_path_factory.mktemp("kafka"), more_settings=SHORT_INTERVALS) as node:
        yield node


@pytest.fixture(scope="package")
def client(broker):
    with kafka.client(broker.address) as connected:
        yield connected


@pytest.fixture
def job(tmp_path, broker, client):
    return Job(tmp_path, broker, client)
