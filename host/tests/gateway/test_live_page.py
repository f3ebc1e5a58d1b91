"""The gateway's page in Chromium: what it shows, and that it does not mislead."""
# ruff: noqa: F811

import gzip
import re
import shutil
import time
from pathlib import Path

import pytest

from rotorwatch.bindings.indicators import INDICATORS
from rotorwatch.diagnosis.recipe import TrainOptions
from rotorwatch.diagnosis.training import train
from rotorwatch.node import Node
from support.browsing import MARKUP, PHONE, browser, tab  # noqa: F401
from support.gateways import TRANSFER_SPEED, running, until_opinion, until_state
from support.pages import ANY_PORT, expect, with_history  # noqa: F401
from support.routes import route

LABEL = "<img src=x onerror=alert(1)>"


def drawn(page, panel, expression):
    return page.locator(f"#{panel} .chart").evaluate(f"({{ data, layout }}) => {expression}")


@pytest.mark.long
def test_the_page_follows_a_failure_with_markup_in_a_name_and_a_label(
    tab, expect, new_pump, simulated_data, tmp_path
):
    shutil.copytree(simulated_data / "healthy", tmp_path / "data" / LABEL)
    shutil.copytree(simulated_data / "outer-race", tmp_path / "data" / f"{LABEL} outer")
    model = train(tmp_path / "data", options=TrainOptions("klid", frame=1024)).model
    labelling = f"sim://{tmp_path}/labelling.flash?speed=1"
    with Node(labelling) as node:
        node.push(model)
    fan, pump, page = new_pump(), new_pump(), tab.page
    ports = {"fan": fan.port, f"z{MARKUP}": pump.port, "mixer": labelling}

    with running(ports, web=ANY_PORT) as gateway:
        page.goto(gateway.web_url)
        expect(page.locator(".tile .state")).to_have_text(["no baseline", "ok", "ok"])
        expect(page.locator("#headline")).to_have_text("1 machine is not being watched")
        expect(page.locator(".tile .foot b")).to_have_text(LABEL)
        pump.device.steer(condition="outer-race", speed=10 * TRANSFER_SPEED)
        pump.device.run(600)
        fan.unplug()
        expect(page.locator(".tile .state")).to_have_text(["danger", "offline", "no baseline"])
        expect(page.locator(".tile h2")).to_have_text([f"z{MARKUP}", "fan", "mixer"])
        expect(page.locator("#headline")).to_have_text("1 machine is in danger")
        verdict = "Act now. The bearing is damaged at the outer race."
        expect(page.locator(".tile .verdict").first).to_have_text(verdict)
        page.set_viewport_size(PHONE)
        assert not tab.scrolls_sideways()

        page.locator(".tile").first.press("Enter")
        expect(page.locator("#name")).to_have_text(f"z{MARKUP}")
        expect(page.locator("#name")).to_be_focused()
        expect(page.locator("#past")).to_contain_text("Second opinion: Bearing fault: outer-race")
        expect(page.locator("#spectra .legend").first).to_contain_text("bearing outer race")
        expect(page.locator("#advice")).to_contain_text("the machine's class is not given")
        offered = page.locator("#indicators option").evaluate_all("all => all.map(o => o.value)")
        assert sorted(offered) == sorted(INDICATORS)
        page.locator("#indicators").select_option("level")
        expect(page.locator("#indicator .ytitle")).to_have_text("Level (g)")
        expect(page.locator("#indicator .legend")).to_contain_text("axis Xwarning limit")
        assert drawn(page, "indicator", "Math.max(...data[0].y) > data.at(-1).y.at(-1)")
        page.get_by_role("button", name="Explain: Danger").press("Enter")
        expect(page.locator("#explanation")).to_contain_text("Act now.")

        pump.device.steer(sensor="stuck")
        pump.device.run(120)
        expect(page.locator("#summary .state")).to_have_text(["danger", "sensor fault"])
        expect(page.locator("#summary .why")).to_have_text(re.compile(r"^at \d{4}-.*; now X is"))
        expect(page.locator("#summary .readings, #latest table")).to_have_count(0)
        expect(page.locator("#advice .gaps")).to_contain_text("Everything")
        assert not tab.scrolls_sideways()
        assert page.locator("main img").count() == 0
        assert tab.mishaps == []


@pytest.mark.long
def test_search_filters_and_order_are_kept_by_a_link(tab, expect, works):
    route(works.folder, healthy=4, faulty=3)
    tables = [
        f'[[machine]]\nname = "{name}"\n[[machine.point]]\nname = "DE"\nfolder = "{name}"\n'
        for name in ("Fan 10", "Fan 2", "Lüfter")
    ]
    works.write(more='[[machine.point]]\nname = "DE"\nfolder = "missing"\n' + "".join(tables))
    for take, name in enumerate(("Fan 10", "Fan 2", "Lüfter"), 1):
        route(works.folder.with_name(name), healthy=5, take=take)
    page = tab.page
    names = page.locator("#machines h2")
    with works.running(web=ANY_PORT) as gateway:
        page.goto(gateway.web_url)
        expect(page.locator("#subline")).to_have_text(
            "4 machines. 4 of 5 measuring points watched."
        )
        expect(names).to_have_text(["Pump", "Fan 2", "Fan 10", "Lüfter"])
        expect(page.locator(".tile .verdict").first).to_contain_text("at the outer race (NDE)")
        expect(page.locator(".each-point")).to_contain_text("offline")
        for search, found in (("outer race", ["Pump"]), ("LUFT", ["Lüfter"])):
            page.get_by_label("Search machines").fill(search)
            expect(names).to_have_text(found)
        expect(page.locator("#left-out")).to_contain_text("hides 1 with an alarm")
        page.get_by_label("Search machines").fill("")
        page.get_by_role("button", name="Need attention").click()
        expect(names).to_have_text(["Pump"])
        for button in ("All 4", "By name", "List"):
            page.get_by_role("button", name=button).click()
        page.get_by_label("Theme").select_option("dark")
        page.reload()
        expect(page.locator(".row h2")).to_have_text(["Fan 2", "Fan 10", "Lüfter", "Pump"])
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 20, 26)")

        page.locator(".row").last.click()
        page.locator("#from").fill("2024-03-15T00:00")
        page.locator("#to").fill("2024-06-15T00:00")
        page.locator("#latest").get_by_role("link", name="Peak").click()
        page.reload()
        expect(page.locator("#indicator .ytitle")).to_have_text("Peak (g)")
        months = drawn(page, "indicator", "data[0].x.map((date) => date.slice(0, 7))")
        assert months == ["2024-04", "2024-05", "2024-06"]
        with page.expect_download() as saving:
            page.get_by_role("link", name="Snapshots as CSV").click()
        assert len(Path(saving.value.path()).read_text().splitlines()) == 1 + len(months)
        page.locator("#points a").first.click()
        expect(page.locator("#summary .state")).to_have_text(["warning", "offline"])
        assert tab.mishaps == []


@pytest.mark.long
def test_a_slow_link_shows_no_chart_under_another_name(tab, expect, new_pump):
    page, held = tab.page, []
    ports = {"fan": new_pump().port, "pump": new_pump().port}
    with running(ports, web=ANY_PORT) as gateway:
        page.goto(f"{gateway.web_url}#machine=fan")
        loaded = [page.locator(f"#{panel} .loaded") for panel in ("indicator", "trend", "bands")]
        for part in loaded:
            expect(part.locator(".main-svg").first).to_be_visible()
        slow = re.compile(r"api/(indicator|trend|bands|machine|events|forecast)\?")
        page.route(slow, lambda request: held.append(request))
        while not any("indicator?name=fan" in each.request.url for each in held):
            page.wait_for_event("request")  # its answer is to come once the page shows the pump
        page.evaluate("location.hash = 'machine=pump'")
        expect(page.locator("#name")).to_have_text("pump")
        for request in [each for each in held if "name=fan" in each.request.url]:
            request.continue_()
        with page.expect_response(re.compile("api/machines")):
            pass
        for part in (*loaded, page.locator("#latest table"), page.locator("#outlook")):
            expect(part).to_be_hidden()
        page.unroute(slow)
        expect(loaded[1]).to_be_visible()


@pytest.mark.long
def test_a_network_drop_keeps_the_page_and_its_place_but_no_all_clear(tab, expect, pump):
    page = tab.page
    with running({"pump": pump.port}, web=ANY_PORT) as gateway:
        until_state(gateway, "ok")
        page.goto(f"{gateway.web_url}#machine=pump")
        expect(page).to_have_title("No alarms · rotorwatch")
        expect(page.locator("#bands .main-svg").first).to_be_visible()
        expect(page.locator("#outlook")).to_have_text("There is no steady trend, so no forecast.")
        page.evaluate("scrollTo(0, 900)")
        place = page.locator("#trend").bounding_box()["y"]
        page.context.set_offline(True)
        expect(page.locator("#lost")).to_contain_text("does not answer")
        expect(page).to_have_title("No connection · rotorwatch")
        expect(page.locator("#summary .state")).to_have_text("unknown")
        expect(page.locator("#trend .main-svg").first).to_be_visible()
        page.context.set_offline(False)
        expect(page.locator("#summary .state")).to_have_text("ok")
        expect(page.locator("#lost")).to_be_hidden()
        assert page.locator("#trend").bounding_box()["y"] == pytest.approx(place, abs=2)


@pytest.mark.long
def test_an_outage_is_shaded_and_a_stop_shows_beside_the_alarm(tab, expect, pump):
    page = tab.page
    pump.have_an_alarm()
    with running({"pump": pump.port}, web=ANY_PORT) as gateway:
        until_opinion(gateway)
        pump.device.steer(rpm=0)
        page.goto(f"{gateway.web_url}#machine=pump")
        expect(page.locator("#summary .state")).to_have_text(["danger", "stopped"])
        expect(page.locator("#summary .verdict")).to_contain_text("It is now at rest.")
        pump.unplug()
        expect(page.locator("#trend .note")).to_contain_text("Grey: the point was not watched.")
        outage = "layout.shapes.findLast(({ name }) => name === 'outage')"
        assert drawn(
            page, "trend", f"Date.parse({outage}.x1) === Date.parse(layout.xaxis.range[1])"
        )
        page.get_by_role("link", name="Alarms").click()
        expect(page.locator("#open-alarms")).to_contain_text("1 measuring point could not raise")


@pytest.mark.long
def test_each_axis_has_its_own_line_and_the_dates_end_now(tab, expect, tmp_path):
    page, rows = tab.page, [(180 * step, "XZ"[step >= 6], 0.1 + step) for step in range(10)]
    with with_history(tmp_path, rows) as (gateway, _):
        opened_ms = 1000 * time.time()
        page.goto(f"{gateway.web_url}#machine=pump")
        expect(page.locator("#trend .legend")).to_have_text("axis Xaxis Z")
        lines = "data.filter(({ name }) => name).map(({ name, y }) => [name, y.length])"
        assert drawn(page, "trend", lines) == [["axis X", 6], ["axis Z", 4]]
        assert drawn(page, "trend", "Date.parse(layout.xaxis.range[1])") >= opened_ms - 1
        expect(page).not_to_have_title(re.compile("No alarms"))
        page.locator("#axes").get_by_role("button", name="Z").click()
        expect(page.locator("#trend .legend")).to_have_text("axis Z")

        page.locator("#trend .chart").scroll_into_view_if_needed()
        box = page.locator("#trend .nsewdrag").first.bounding_box()
        page.mouse.move(box["x"] + 2, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50, steps=3)
        page.mouse.up()
        expect(page).to_have_url(re.compile("from=20.*to=20"))


@pytest.mark.long
def test_a_released_history_has_its_trends_and_its_alarm_drawn(tab, expect, tmp_path):
    packed, path = Path(__file__).parents[1] / "stored" / "history-1.gz", tmp_path / "history.db"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    page, ports = tab.page, {"pump": str(tmp_path / "no-port")}
    with running(ports, database=path, wait=True, web=ANY_PORT) as gateway:
        peak = max(row["rms"] for row in gateway.history.rows("snapshots"))
        page.goto(f"{gateway.web_url}#machine=pump&from=2000-01-01&to=2100-01-01")
        expect(page.locator("#trend .ytitle")).to_have_text("RMS")
        assert (
            drawn(page, "trend", "Math.max(...data.flatMap((t) => t.yaxis === 'y' ? t.y : []))")
            == peak
        )
        expect(page.locator("#indicator .note")).to_contain_text("It was not assessed")
        expect(page.locator("#summary .state")).to_have_text(["alarm", "offline"])
        expect(page.locator("#spectra .legend").first).to_contain_text("outer race, 107.")
        assert tab.mishaps == []


def test_an_offline_folder_gives_its_reason_once(tab, expect, works):
    with works.running(web=ANY_PORT) as gateway:
        for address, card in (("", ".tile"), ("#machine=Pump%2FNDE", "#summary")):
            tab.page.goto(gateway.web_url + address)
            expect(tab.page.locator(card)).to_contain_text("there is no folder")
            assert tab.page.locator(card).inner_text().count("there is no folder") == 1
