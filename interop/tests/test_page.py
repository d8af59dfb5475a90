"""The tracking page, in Chromium, against the real binary."""

import csv
import json
import re
import urllib.parse
from contextlib import contextmanager
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from components import accrue, browser, kafka
from components.process import LOOPBACK, ROOT, free_ports, service

expect.set_options(timeout=30_000)

PHONE = {"width": 360, "height": 740}
TOKEN = "a-token-for-the-page-test"
KEY = """<img src=x onerror="alert('键')">/a?b=1&c#d+%41"""
FORMULA = '=SUM(1,2)&"<b>粗</b>"'
MORE_COLUMNS = """\
  - {name: remark, type: string, from: start}
  - {name: is_late, overdue: {from: start, to: end, after: 1h}}

partitions:"""


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as started:
        yield started


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The address that `accrue demo` prints for its page."""
    folder = tmp_path_factory.mktemp("demo")
    with service([accrue.binary(), "demo", "--out", folder / "table"], folder / "demo.log") as running:
        running.wait_until("the demo is ready", lambda: "Ctrl-C" in running.log_tail())
        yield re.search(r"Open (http://\S+/)\s", running.log_tail())[1]


@contextmanager
def visit(chromium, url, *expected_errors):
    """Every visit must stay on its own origin, and log no error but those that the test brings about."""
    with browser.tab(chromium, url) as tab:
        yield tab
        assert [asked for asked in tab.requests if not asked.startswith(url) or TOKEN in asked] == []
        assert [error for error in tab.errors if not any(part in error for part in expected_errors)] == []


def downloaded_rows(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_summaries_follow_the_range_and_grouping(chromium, demo):
    with visit(chromium, demo) as tab:
        page = tab.page
        page.get_by_label("Range").select_option(label="Last 7 days")
        page.get_by_text("Show as a table").click()
        expect(page.locator("#periods-table tbody tr")).to_have_count(7)
        expect(page.locator("#summary-note")).to_contain_text("As of the last flush")

        day = page.locator("#periods-table tbody th").last.inner_text()
        page.get_by_label("Range").select_option(label="Between dates")
        page.get_by_label("From", exact=True).fill(day)
        page.get_by_label("To", exact=True).fill(day)
        page.get_by_label("Group by").select_option("province_name")
        page.reload()

        summary = page.request.get(f"{demo}v1/summary?from={day}&to={day}&by=province_name").json()
        expect(page.locator("#totals .value").first).to_have_text(f"{summary['total']['rows']:,}")
        expect(page.locator("#funnel tbody tr").first).to_have_text(f"待支付{summary['total']['rows']:,}100%")
        expect(page.locator("#groups-table tbody th").first).to_have_text(summary["groups"][0]["value"])
        expect(page.locator("#periods-chart title")).to_contain_text([day])
        expect(page.locator("#durations tbody tr")).to_have_count(7)


def test_a_live_order_moves_and_typing_is_left_alone(chromium, demo):
    with visit(chromium, demo) as tab:
        page = tab.page
        live = page.request.post(f"{demo}v1/rows", data={"keys": list(range(1_000_001, 1_001_001))}).json()
        newest = [row for row in live["rows"] if row["state"] == "open"][-1]
        page.goto(f"{demo}#key={newest['key']}")
        expect(page.locator(".steps li").first).to_contain_text(newest["row"]["create_time"][:19])

        page.get_by_role("searchbox").fill("half typed")
        for moving in (page.locator(".steps"), page.locator("#summary-note")):
            expect(moving).to_contain_text(re.compile(r"\d"))
            expect(moving).not_to_have_text(moving.text_content())
        expect(page.get_by_role("searchbox")).to_be_focused()
        expect(page.get_by_role("searchbox")).to_have_value("half typed")


def test_the_keyboard_reaches_search_and_the_overdue_list(chromium, demo):
    with visit(chromium, demo) as tab:
        page, keyboard = tab.page, tab.page.keyboard
        links = page.locator("#overdue-rows a")
        expect(links).to_have_count(15)
        keyboard.press("Tab")
        keyboard.type("42\n")
        expect(page.get_by_role("heading", name="order_id 42")).to_be_focused()
        keyboard.press("Tab")
        keyboard.press("Enter")
        expect(page.locator("#row")).to_be_hidden()
        expect(page.get_by_role("searchbox")).to_be_focused()

        first_page = links.all_inner_texts()
        for _ in range(40):
            keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == "next":
                break
        keyboard.press("Enter")
        expect(page.locator("#page")).to_contain_text("Page 2 of")
        second_page = links.all_inner_texts()
        for key in ("Shift+Tab", "Shift+Tab", "Enter"):
            keyboard.press(key)
        expect(page.get_by_role("heading", name=f"order_id {second_page[-1]}")).to_be_focused()
        expect(page.locator(".deadlines")).to_contain_text("Overdue by")

        assert [row["order_id"] for row in downloaded_rows(page)][:30] == first_page + second_page


def test_a_phone_has_no_sideways_scroll(chromium, demo):
    with visit(chromium, demo) as tab:
        tab.page.set_viewport_size(PHONE)
        tab.page.goto(f"{demo}#key=42&from=2020-01-01&to=&by=city_name")
        for summary in ("All columns", "Show as a table"):
            tab.page.get_by_text(summary).click()
        for part in ("#groups-table tbody tr", "#periods-table tbody tr", "#overdue-rows a"):
            expect(tab.page.locator(part).first).to_be_visible()
        assert not tab.scrolls_sideways()


def test_a_token_awkward_text_and_an_outage(chromium, tmp_path):
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    example = (ROOT / "examples/status-log/accrue.yaml").read_text(encoding="utf-8")
    started = datetime.now(ZoneInfo("Asia/Shanghai")).replace(microsecond=0, tzinfo=None) - timedelta(hours=3)

    with kafka.broker(tmp_path) as broker, kafka.client(broker) as client:
        client.create_topic("ods_order_status", 1)
        client.begin("gzip", transaction=False)

        def send(status, time):
            event = {"order_id": KEY, "order_status": status, "operation_time": str(time), "remark": FORMULA}
            client.send("ods_order_status", None, json.dumps(event))
            client.flush()

        (tmp_path / "token").write_text(TOKEN)
        config = accrue.configure(
            tmp_path / "accrue.yaml",
            example.replace("\npartitions:", MORE_COLUMNS),
            kafka={"brokers": [broker], "start": "earliest"},
            sink={"flush_every": "1s"},
            server={"listen": address, "token_file": "token"},
        )
        with service([accrue.binary(), "run", "-c", config], tmp_path / "accrue.log") as first:
            first.wait_until(
                "accrue is ready", lambda: accrue.Running(first.process, first.log, address).get("/readyz")
            )
            with visit(chromium, f"http://{address}/", "status of 401", "status of 503", "net::ERR_") as tab:
                page = tab.page
                page.set_viewport_size(PHONE)
                expect(page.get_by_label("Access token")).to_be_focused()
                page.keyboard.type("wrong\n")
                expect(page.get_by_text("did not accept that token")).to_be_visible()
                page.keyboard.type(f"{TOKEN}\n")
                expect(page.get_by_text("No rows in this range yet")).to_be_visible()
                expect(page.get_by_text("Nothing is overdue")).to_be_visible()

                page.get_by_role("searchbox").fill(KEY)
                page.keyboard.press("Enter")
                expect(page.get_by_text("No row has this key yet")).to_be_visible()
                assert urllib.parse.parse_qs(urllib.parse.urlsplit(page.url).fragment) == {"key": [KEY]}
                send("start", started)
                send("end", "<i>soon</i>")
                expect(page.locator(".steps .reached")).to_contain_text([str(started)])

                page.reload()  # The token and the row both stay.
                page.get_by_text("All columns").click()
                expect(page.locator("#row-columns dd").filter(has_text=FORMULA)).to_be_visible()
                expect(page.locator("#overdue-rows a")).to_have_text(KEY)
                expect(page.locator("#rejects li")).to_contain_text("<i>soon</i>")
                expect(page.locator("main :is(img, b, i)")).to_have_count(0)
                assert not tab.scrolls_sideways()
                assert [(row["order_id"], row["remark"]) for row in downloaded_rows(page)] == [(KEY, f"'{FORMULA}")]

                first.process.kill()
                expect(page.locator("#problem")).to_contain_text("Can’t reach the server")
                with service([accrue.binary(), "run", "-c", config], tmp_path / "accrue.log"):
                    expect(page.locator("#connection")).to_have_text("Live")
                    send("end", started + timedelta(minutes=150))
                    expect(page.locator(".steps .reached")).to_have_count(2)
                    expect(page.locator(".steps li").first).to_contain_text("2h 30m in stage")
                    expect(page.get_by_text("Nothing is overdue")).to_be_visible()
                    expect(page.locator(".problem:not(:empty)")).to_have_count(0)
