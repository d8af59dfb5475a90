"""accrue's own targets, each measured through the binary."""

from collections.abc import Callable

from harness.bench import Bench
from harness.measures import cluster, flush, service, size, small_race
from harness.measures.figure import Figure

MEASURES: dict[str, Callable[[Bench], list[Figure]]] = {
    "small-race": small_race.measure,
    "scale": size.scale,
    "text-keys": size.text_keys,
    "scattered": flush.scattered,
    "new-keys": flush.new_keys,
    "state": size.state,
    "restart": service.restart,
    "small": flush.small,
    "idle": service.idle,
    "cluster": cluster.cost,
    "failover": cluster.failover,
}
