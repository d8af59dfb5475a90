"""deploy/ and docker-compose.yml, as far as they can be tried without Docker, systemd or Grafana."""

import json
import os
import re
import shutil
from itertools import combinations

import duckdb
import pytest

from components import accrue, conda, java, kafka, metastore, prometheus, s3
from components.process import LOOPBACK, ROOT, free_ports, run, service

DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus/alerts.yml"
DASHBOARD = DEPLOY / "grafana/dashboards/accrue.json"
DEFINITION = DEPLOY / "compose/accrue.yaml"
TOKEN = DEPLOY / "compose/token"
OPERATIONS, RUNBOOK = ROOT / "docs/operations.md", ROOT / "docs/runbook.md"
PANELS = json.loads(DASHBOARD.read_text())["panels"]


@pytest.fixture(scope="module")
def services():
    compose = conda.installed("docker-compose", "5.5.1") / "bin/docker-compose"
    return json.loads(run([compose, "-f", ROOT / "docker-compose.yml", "config", "--format", "json"]))["services"]


@pytest.fixture(scope="module")
def watched_demo(tmp_path_factory):
    """A Prometheus that scrapes `accrue demo`."""
    folder = tmp_path_factory.mktemp("demo")
    with service([accrue.binary(), "demo", "--out", folder / "table"], folder / "demo.log") as demo:
        demo.wait_until("the table is published", lambda: "The table is in" in demo.log.read_text())
        address = re.search(r"http://([\d.:]+)", demo.log.read_text())[1]
        accrue.Running(demo.process, demo.log, address).row(42)
        with prometheus.scraping(folder, RULES.parent, address, TOKEN) as server:
            server.wait_until(
                "it sees a flush", lambda: server.values("rate(accrue_flush_duration_seconds_count[1m]) > 0")
            )
            yield server


def test_alerts_fire_when_they_should_and_only_then():
    run([prometheus.promtool(), "test", "rules", RULES.with_name("alerts_test.yml")])


def test_every_alert_is_tested_and_links_to_its_entry():
    alerts = re.findall(r"- alert: (\w+)", RULES.read_text())
    assert re.findall(r"runbook_url: \S+/docs/runbook\.md#(\S+)", RULES.read_text()) == [
        name.lower() for name in alerts
    ]
    assert re.findall(r"^### (Accrue\w+)$", RUNBOOK.read_text(), re.MULTILINE) == alerts
    assert set(re.findall(r'alertname="(\w+)"', RULES.with_name("alerts_test.yml").read_text())) == set(alerts)


def test_no_alert_is_even_pending_on_the_demo(watched_demo):
    def rules():
        return watched_demo.api("rules")["groups"][0]["rules"]

    watched_demo.wait_until(
        "all are quiet", lambda: {(r["health"], r["state"]) for r in rules()} == {("ok", "inactive")}
    )


def test_every_dashboard_query_gives_data(watched_demo):
    [instance] = watched_demo.api("label/instance/values")
    queries = [target["expr"] for panel in PANELS if panel["type"] != "row" for target in panel["targets"]]
    filled = [query.replace("$instance", instance).replace("$__rate_interval", "1m") for query in queries]
    assert filled and [query for query in filled if not watched_demo.values(query)] == []


def test_dashboard_panels_fill_the_grid():
    def cells(x, y, w, h):
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    areas = [cells(**panel["gridPos"]) for panel in PANELS]
    assert all(a.isdisjoint(b) for a, b in combinations(areas, 2))
    assert set().union(*areas) == cells(0, 0, 24, sum(map(len, areas)) // 24)


def test_metrics_that_are_named_exist_and_all_are_documented(watched_demo):
    watched_demo.wait_until("it has the metrics' types", lambda: watched_demo.api("metadata"))
    families = set(watched_demo.api("metadata"))
    known = families | set(watched_demo.api("label/__name__/values"))
    ours = {name for name in families if name.startswith("accrue_")}
    for path in [RULES, DASHBOARD, OPERATIONS, RUNBOOK]:
        assert set(re.findall(r"\b(?:accrue|process)_\w+", path.read_text())) <= known, path
    subsystems = "|".join({name.split("_")[1] for name in ours})
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        assert set(re.findall(rf"\baccrue_(?:{subsystems})_\w+", path.read_text())) <= known, path
    assert set(re.findall(r"^\| `(accrue_\w+)", OPERATIONS.read_text(), re.MULTILINE)) == ours


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "accrue@orders.service"
    text = (DEPLOY / "systemd/accrue@.service").read_text()
    unit.write_text(text.replace("/usr/local/bin/accrue", str(accrue.binary())))
    assert unit.name not in run(["sh", "-c", 'systemd-analyze verify "$0" 2>&1', unit])  # a mistyped key only warns
    run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit])


def test_compose_services_are_pinned_checked_and_private(services):
    for name, settings in services.items():
        if build := settings.get("build"):
            recipe = (ROOT / build["context"] / build["dockerfile"]).read_text()
        else:
            recipe = f"FROM {settings['image']}"
        assert all(re.search(r":v?\d+\.\d+", image) for image in re.findall(r"^FROM (\S+)", recipe, re.MULTILINE)), name
        assert "healthcheck" in settings or "HEALTHCHECK" in recipe, name
        assert all(port["host_ip"] == LOOPBACK for port in settings.get("ports", [])), name
        assert all(os.path.exists(v["source"]) for v in settings.get("volumes", []) if v["type"] == "bind"), name


def test_the_compose_table_is_the_orders_example():
    def table(path):
        return re.search(r"(?s)\ntable:.*grain: day", re.sub(r'"|\$\{SHOP_DIR}/', "", path.read_text()))[0]

    assert table(DEFINITION) == table(ROOT / "examples/orders/accrue.yaml")


@pytest.mark.full
def test_the_compose_definition_runs(services, tmp_path_factory, monkeypatch):
    """With the metastore and the S3A connector in the versions of Hive's image, and set up by the same file."""
    new = tmp_path_factory.mktemp
    folder, hadoop = new("compose"), new("hadoop")
    shutil.copy(DEFINITION.with_name("core-site.xml"), hadoop)
    with_s3a = ["-cp", os.pathsep.join([str(hadoop), java.classpath("s3a"), java.classpath("metastore4")])]
    with s3.server(new("s3")) as store, kafka.broker(new("kafka")) as broker:
        for name, value in store.environment.items():
            monkeypatch.setenv(name, value)
        with metastore.running(new("metastore"), 4, with_s3a) as catalog:
            address = f"{LOOPBACK}:{free_ports(1)[0]}"
            variables = {
                "KAFKA_BROKERS": broker,
                "METASTORE_URI": catalog.uri,
                "SHOP_DIR": str(folder / "shop"),
                "STATE_DIR": str(folder / "state"),
                "LISTEN": address,
            }
            assert set(services["accrue"]["environment"]) - set(store.environment) == set(variables)
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            *generate, _, _ = services["generator"]["command"]
            generate += [f"--brokers={broker}", f"--out={folder / 'shop'}"]
            with service([accrue.binary(), *generate], folder / "generator.log") as generator:
                generator.wait_until("the history is sent", (folder / "shop/live").exists)
                with service([accrue.binary(), "run", "-c", DEFINITION], folder / "accrue.log") as started:
                    running = accrue.Running(started.process, started.log, address)
                    running.wait_until("the health check passes", lambda: running.get("/readyz"))
                    with prometheus.scraping(folder, RULES.parent, address, TOKEN) as server:
                        running.wait_until("it is published", lambda: server.values("accrue_table_rows >= 210000"))
                    running.process.terminate()
                    assert running.process.wait(120) == 0, running.log_tail()

            locations = sorted(p["sd"]["location"] for p in catalog.ask("dwd.dwd_trade_order_lifecycle").partitions)
            assert len(locations) >= 21
            run(java.command("s3a", *with_s3a, "org.apache.hadoop.fs.FsShell", "-get", locations[1], folder / "day"))
            counts = duckdb.sql(f"SELECT count(*), count(DISTINCT order_id) FROM '{folder}/day/*.parquet'").fetchall()
            assert counts == [(10_000, 10_000)]
