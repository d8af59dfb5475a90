"""The Helm chart, as far as it can be tried without a cluster."""

import json
import re
from pathlib import Path

import duckdb
import kubernetes_validate
import pytest
import yaml

from components import accrue, conda, kafka
from components.process import LOOPBACK, ROOT, free_ports, run, service

CHART = ROOT / "deploy/helm/accrue"
TABLE = """\
table: shop.orders
timezone: UTC
comment: 007
milestones:
  - {name: create, topic: created, time: at, status: no}
dimensions:
  city: {path: cities.csv, key: code}
columns:
  - {name: order_id, type: bigint, key: true}
  - {name: code, type: string, from: create}
  - {name: city, type: string, lookup: city, by: code}
  - {name: create_time, milestone: create}
partitions:
  - {name: dt, column: create_time, grain: day}
"""


def definition(location="/var/lib/accrue/warehouse", more=""):
    return TABLE + f'kafka: {{brokers: "${{BROKERS}}"}}\nsink: {{location: "{location}"}}\n' + more


ONE = {
    "image": {"repository": "registry.example.com/accrue", "tag": "v1"},
    "token": {"existingSecret": "api"},
    "definition": definition(),
    "files": {"cities.csv": "code,city\n021,上海\n"},
    "env": {"BROKERS": f"{LOOPBACK}:9092"},
}
SECURE = ONE | {
    "definition": definition("/warehouse/orders"),
    "warehouse": {"existingClaim": "shared"},
    "token": {"existingSecret": "api", "key": "bearer"},
    "tls": {"existingSecret": "certificate"},
    "secretEnv": {"PASSWORD": {"existingSecret": "kafka", "key": "password"}},
    "secretFiles": ["kafka.ca"],
}
SHARDED = SECURE | {"definition": definition("/warehouse/orders", "shards: 8"), "replicas": 3}
TUNED = SHARDED | {
    "image": ONE["image"] | {"pullSecrets": ["pull"]},
    "state": {"storageClass": "fast", "size": "1Ti"},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "b"}},
    "extraArgs": ["--accept-data-loss"],
    "extraVolumes": [{"name": "hadoop", "configMap": {"name": "hadoop"}}],
    "extraVolumeMounts": [{"name": "hadoop", "mountPath": "/etc/hadoop"}],
    "serviceAccountName": "writer",
    "podLabels": {"team": "data"},
    "podAnnotations": {"note": "1"},
    "nodeSelector": {"disk": "ssd"},
    "tolerations": [{"key": "batch", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
}


@pytest.fixture
def helm(tmp_path):
    program = conda.installed("kubernetes-helm", "4.2.0") / "bin/helm"

    def call(values, *arguments):
        path = tmp_path / "values.json"
        path.write_text(json.dumps(values))
        return run([program, *arguments, CHART, "--namespace", "data", "--values", path])

    return call


class Release:
    def __init__(self, helm, values, name="orders"):
        self.objects = list(yaml.safe_load_all(helm(values, "template", name)))
        [self.config], [self.budget], [self.set], [self.service, self.headless] = (
            [o for o in self.objects if o["kind"] == kind]
            for kind in ["ConfigMap", "PodDisruptionBudget", "StatefulSet", "Service"]
        )
        self.template = self.set["spec"]["template"]
        self.pod = self.template["spec"]
        [self.container] = self.pod["containers"]
        self.definition = self.config["data"]["accrue.yaml"]
        self.server = yaml.safe_load(self.definition)["server"]

    def volume_at(self, path):
        [name] = [m["name"] for m in self.container["volumeMounts"] if Path(path).is_relative_to(m["mountPath"])]
        claims = [{"name": c["metadata"]["name"], **c["spec"]} for c in self.set["spec"]["volumeClaimTemplates"]]
        [volume] = [v for v in self.pod["volumes"] + claims if v["name"] == name]
        return volume

    def lay_out(self, root, monkeypatch, listen):
        """Gives the first pod's arguments, with its mounts moved under root and its variables set."""
        mounts = [mount["mountPath"] for mount in self.container["volumeMounts"]]

        def moved(text):
            return re.sub(rf"({'|'.join(mounts)})(?=/)", rf"{root}\1", text).replace("0.0.0.0:8080", listen)

        for mount in mounts:
            Path(f"{root}{mount}").mkdir(parents=True)
            volume = self.volume_at(mount)
            files = {item["path"]: "a-token\n" for item in volume.get("secret", {}).get("items", [])}
            if volume.get("configMap") == {"name": self.config["metadata"]["name"]}:
                files = self.config["data"]
            for name, text in files.items():
                Path(f"{root}{mount}/{name}").write_text(moved(text), encoding="utf-8")
        for variable in self.container["env"]:
            monkeypatch.setenv(variable["name"], variable.get("value", f"{self.set['metadata']['name']}-0"))
        return [moved(argument) for argument in self.container["args"]]


@pytest.mark.parametrize("values", [ONE, TUNED], ids=["one", "tuned"])
def test_the_chart_is_lint_free_and_fits_the_schemas_of_kubernetes(helm, values):
    assert "0 chart(s) failed" in helm(values, "lint", "--strict")
    for rendered in Release(helm, values).objects:
        kubernetes_validate.validate(rendered, "1.34", strict=True)


def test_the_pod_is_confined_and_writes_to_its_volumes(helm):
    release = Release(helm, ONE)
    user = int(re.search(r"^USER (\d+)", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)[1])
    assert {"runAsNonRoot": True, "runAsUser": user, "fsGroup": user}.items() <= release.pod["securityContext"].items()
    assert release.container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert release.pod["automountServiceAccountToken"] is False
    assert release.volume_at(yaml.safe_load(release.definition)["state"]["dir"])["accessModes"] == ["ReadWriteOnce"]
    assert "emptyDir" in release.volume_at("/tmp")


@pytest.mark.parametrize(("values", "scheme"), [(ONE, "HTTP"), (SECURE, "HTTPS")], ids=["plain", "tls"])
def test_only_readiness_asks_for_readyz(helm, values, scheme):
    container = Release(helm, values).container
    assert [container[f"{kind}Probe"]["httpGet"] for kind in ["startup", "liveness", "readiness"]] == [
        {"path": path, "port": "api", "scheme": scheme} for path in ["/healthz", "/healthz", "/readyz"]
    ]


def test_pods_stop_gently_and_never_wait_for_an_unready_one(helm):
    release = Release(helm, SHARDED)
    assert (release.set["spec"]["replicas"], release.set["spec"]["podManagementPolicy"]) == (3, "Parallel")
    assert release.pod["terminationGracePeriodSeconds"] >= 120
    assert {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}.items() <= release.budget["spec"].items()


def test_selectors_find_the_pods_of_their_own_release(helm):
    ours, theirs = Release(helm, TUNED), Release(helm, TUNED, "clicks")
    selectors = [o["spec"]["selector"] for o in [ours.service, ours.headless]]
    for selector in selectors + [o["spec"]["selector"]["matchLabels"] for o in [ours.set, ours.budget]]:
        assert selector.items() <= ours.template["metadata"]["labels"].items()
        assert not selector.items() <= theirs.template["metadata"]["labels"].items()


@pytest.mark.parametrize("name", ["orders", "o" * 53], ids=["short", "longest"])
def test_instances_reach_each_other_by_name_before_they_are_ready(helm, name):
    release = Release(helm, SHARDED, name)
    headless, [port] = release.headless["metadata"]["name"], release.container["ports"]
    assert release.set["spec"]["serviceName"] == headless
    assert len(headless) <= 63 and len(release.set["metadata"]["name"]) <= 52
    assert {"clusterIP": "None", "publishNotReadyAddresses": True}.items() <= release.headless["spec"].items()
    assert "publishNotReadyAddresses" not in release.service["spec"]
    assert release.server["listen"] == f"0.0.0.0:{port['containerPort']}"
    assert release.server["advertise"] == f"${{POD_NAME}}.{headless}.data.svc.cluster.local:{port['containerPort']}"
    assert {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}} in release.container["env"]
    assert release.server["tls"]["server_name"] == f"{release.service['metadata']['name']}.data.svc"


def test_secrets_and_the_shared_warehouse_are_only_referred_to(helm):
    release = Release(helm, SHARDED)
    assert "Secret" not in [o["kind"] for o in release.objects]
    token = release.volume_at(release.server["token_file"])["secret"]
    assert token == {"secretName": "api", "items": [{"key": "bearer", "path": Path(release.server["token_file"]).name}]}
    for key in ["cert_file", "key_file", "ca_file"]:
        assert release.volume_at(release.server["tls"][key])["secret"] == {"secretName": "certificate"}
    assert release.volume_at("/etc/secrets/kafka.ca/ca.pem")["secret"] == {"secretName": "kafka.ca"}
    password = {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "kafka", "key": "password"}}}
    assert password in release.container["env"]
    assert release.volume_at("/warehouse/orders")["persistentVolumeClaim"] == {"claimName": "shared"}


def test_optional_values_reach_the_pod(helm):
    release = Release(helm, TUNED)
    for key in ["serviceAccountName", "nodeSelector", "tolerations", "affinity"]:
        assert release.pod[key] == TUNED[key]
    assert release.pod["imagePullSecrets"] == [{"name": "pull"}]
    assert release.container["args"][-1] == "--accept-data-loss"
    assert release.volume_at("/etc/hadoop") == TUNED["extraVolumes"][0]
    state = release.volume_at("/var/lib/accrue")
    assert (state["storageClassName"], state["resources"]) == ("fast", {"requests": {"storage": "1Ti"}})


def test_a_new_definition_replaces_the_pods_and_scaling_does_not(helm):
    before = Release(helm, SHARDED).template
    assert Release(helm, SHARDED | {"replicas": 1}).template == before
    for change in [{"definition": SHARDED["definition"] + "\nclose_after: 9d"}, {"files": {"cities.csv": "code,city"}}]:
        assert Release(helm, SHARDED | change).template["metadata"]["annotations"] != before["metadata"]["annotations"]


@pytest.mark.parametrize("location", ["s3://bucket/orders", "s3a://${BUCKET}/orders", "hdfs:///orders"])
def test_replicas_need_no_claim_for_a_remote_warehouse(helm, location):
    release = Release(helm, ONE | {"definition": definition(location, "shards: 1024"), "replicas": 2})
    assert [volume for volume in release.pod["volumes"] if "persistentVolumeClaim" in volume] == []


REFUSALS = [
    ("image.repository is required", {"image": {"tag": "v1"}}),
    ("image.tag is required", {"image": {"repository": "accrue"}}),
    ("token.existingSecret is required", {"token": {}}),
    ("definition is required", {"definition": ""}),
    ("give its text", {"definition": "orders.yaml"}),
    ("one YAML document", {"definition": definition(more="---\n")}),
    ("needs a `kafka` section", {"definition": TABLE}),
    ("remove `server`", {"definition": definition(more="server: {listen: ':1'}")}),
    ("remove `state`", {"definition": definition(more="state:")}),
    ("one shard has one process", {"replicas": 2, "definition": definition("s3://b/t")}),
    ("one shard has one process", {"replicas": 2, "definition": definition("s3://b/t", "shards: 1")}),
    *(("from 1 to 1024", {"definition": definition(more=f"shards: {n}")}) for n in [0, 1025, 1.5, "${N}"]),
    ("one pod's own volume", {"replicas": 2, "definition": definition(more="shards: 2")}),
    ("one pod's own volume", SHARDED | {"definition": definition(more="shards: 2")}),
    ("warehouse.existingClaim must name", {"definition": definition("/warehouse/orders")}),
    ("sink.location must start with", {"definition": TABLE + "kafka: {brokers: b}"}),
    *(("sink.location must start with", {"definition": definition(at)}) for at in ["t", "${AT}", "/warehouse/../t"]),
    ("archive.location must start with", {"definition": definition(more="retention: {archive: {after: 9d}}")}),
    ("'replicaCount' not allowed", {"replicaCount": 2}),
    ("'value' not allowed", {"token": {"existingSecret": "api", "value": "in-the-open"}}),
    ("missing property 'key'", {"secretEnv": {"PASSWORD": {"existingSecret": "kafka"}}}),
    ("POD_NAME", {"env": {"POD_NAME": "mine"}}),
    ("accrue.yaml", {"files": {"accrue.yaml": ""}}),
]


@pytest.mark.parametrize(("message", "change"), REFUSALS, ids=[message for message, _ in REFUSALS])
def test_the_chart_refuses(helm, message, change):
    with pytest.raises(RuntimeError, match=re.escape(message)):
        helm(ONE | change, "template", "orders")


@pytest.mark.parametrize("values", [ONE, SECURE, SHARDED], ids=["one", "secure", "sharded"])
def test_the_binary_accepts_the_definition_as_it_was_typed(helm, values, tmp_path, monkeypatch):
    release = Release(helm, values)
    assert release.definition.startswith(values["definition"])
    _, *flags = release.lay_out(tmp_path, monkeypatch, listen="0.0.0.0:8080")
    assert "COMMENT '007'" in accrue.call("ddl", *flags)


def test_a_pod_passes_its_probes_and_flushes_when_stopped(helm, tmp_path, tmp_path_factory, monkeypatch):
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    with kafka.broker(tmp_path_factory.mktemp("kafka")) as broker, kafka.client(broker) as client:
        client.create_topic("created", 1)
        release = Release(helm, ONE | {"env": {"BROKERS": broker}})
        arguments = release.lay_out(tmp_path, monkeypatch, address)
        with service([accrue.binary(), *arguments], tmp_path / "accrue.log") as started:
            pod = accrue.Running(started.process, started.log, address)
            for probe in ["startupProbe", "livenessProbe", "readinessProbe"]:
                path = release.container[probe]["httpGet"]["path"]
                pod.wait_until(f"{probe} passes", lambda path=path: pod.get(path))
            with pytest.raises(OSError, match="401"):
                pod.get("/metrics")

            client.begin("lz4", transaction=False)
            client.send("created", None, '{"order_id": 7, "code": "021", "at": "2026-06-01 08:00:00"}')
            client.flush()
            get = ["sh", "-c", '"$0" get "$@" 7 || true', accrue.binary(), *arguments[1:]]
            pod.wait_until("the order is read", lambda: "2026-06-01" in run(get))
            pod.process.terminate()
            assert pod.process.wait(60) == 0, pod.log_tail()
    files = tmp_path / "var/lib/accrue/warehouse/dt=*/*.parquet"
    assert duckdb.sql(f"SELECT order_id, city FROM '{files}'").fetchall() == [(7, "上海")]
