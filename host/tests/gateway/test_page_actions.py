"""Acting over HTTP and from the page: with a login, and never without or from another origin."""
# ruff: noqa: F811

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rotorwatch.gateway import logins
from rotorwatch.gateway.documents import ACTIONS
from support.browsing import MARKUP, PHONE, browser, tab  # noqa: F401
from support.gateways import TRANSFER_SPEED, running, until, until_opinion
from support.pages import ANY_PORT, client_of, expect  # noqa: F401
from support.routes import drop, route

sessions = pytest.importorskip("rotorwatch.gateway.api.sessions")

PASSWORD = "correct horse"
ROUTES = ("acknowledge", "mark_known", "take_waveform", "record_repair")
BUTTONS = ("Acknowledge", "Mark as known", "Take a waveform", "Record a repair")
KINDS = ["acknowledgement", "known", "waveform", "repair"]


@pytest.fixture
def ann(monkeypatch):
    """Her login is in the default file, which is given. Its hash is a cheap one."""
    monkeypatch.setitem(logins._SCRYPT, "n", 16)
    logins.set_login(path := logins.logins_path(None), "Ann", PASSWORD)
    return path


@contextmanager
def alarmed(pump, **options):
    pump.have_an_alarm()
    pump.device.steer(speed=TRANSFER_SPEED)
    with running({"pump": pump.port}, web=ANY_PORT, **options) as gateway:
        until_opinion(gateway)
        with client_of(gateway) as client:
            yield gateway, client


def log_in(client, login="Ann", password=PASSWORD, **headers):
    reply = client.post("api/login", json={"login": login, "password": password}, headers=headers)
    if reply.is_success:
        client.headers["X-Rotorwatch-Token"] = reply.json()["token"]
    return reply


def statuses(client, **headers):
    body = {"name": "pump"}
    return {client.post(f"api/{r}", json=body, headers=headers).status_code for r in ROUTES}


def done(gateway):
    return [(e["kind"], e["by"], e["note"]) for e in gateway.history.events(ACTIONS)]


def test_with_no_login_nobody_can_act(pump):
    with alarmed(pump) as (gateway, client):
        assert client.get("api/session").json()["has_logins"] is False
        assert statuses(client) == {401}
        assert [log_in(client, name, "").status_code for name in ("", "admin")] == [401, 401]
        assert done(gateway) == []


def test_each_action_needs_the_cookie_the_token_and_the_own_origin(pump, ann):
    with alarmed(pump) as (gateway, client):
        assert statuses(client) == {401}
        cookie = log_in(client).headers["set-cookie"].lower()
        assert all(word in cookie for word in ("httponly", "samesite=strict"))
        assert statuses(client, **{"X-Rotorwatch-Token": ""}) == {401}
        assert statuses(client, cookie="") == {401}
        for origin in ("http://127.0.0.1:1", "http://other.example", "null", "http://["):
            assert statuses(client, origin=origin) == {403}
        assert statuses(client, **{"sec-fetch-site": "same-site"}) == {403}
        assert statuses(client, **{"content-type": "text/plain"}) == {415}
        assert {client.get(f"api/{path}?name=pump").status_code for path in ROUTES} == {405}
        assert done(gateway) == []

        assert statuses(client, origin=gateway.web_url.rstrip("/")) == {200}
        assert done(gateway) == [(kind, "Ann", "") for kind in KINDS]


def test_an_action_that_cannot_be_done_says_why(pump, ann):
    with alarmed(pump) as (gateway, client):
        log_in(client)
        for path, more, status, cause in (
            ("acknowledge", {"alarm_id": "an earlier one"}, 409, "worse alarm since"),
            ("acknowledge", {"note": "x" * 2001}, 409, "2,000 printable"),
            ("acknowledge", {"note": "x" * 40_000}, 413, "32,768 bytes"),
            ("acknowledge", {"by": "a\nb"}, 409, "printable"),
            ("acknowledge", {"name": "fan"}, 409, "no machine 'fan'"),
            ("mark_known", {"notes": ""}, 400, "unknown field `notes`"),
            ("take_waveform", {"channel": "W"}, 409, "choose from X"),
            ("record_repair", {"duration_s": -1}, 400, "duration_s"),
            ("record_repair", {"duration_s": 1e300}, 409, "learn"),
        ):
            reply = client.post(f"api/{path}", json={"name": "pump"} | more)
            assert (reply.status_code, cause in reply.text) == (status, True), reply.text
        pump.unplug()
        until(lambda: not gateway.machine("pump").online)
        assert client.post("api/take_waveform", json={"name": "pump"}).status_code == 502
        assert done(gateway) == []


def test_a_session_ends_with_a_logout_a_new_password_or_its_time(pump, ann, monkeypatch):
    def who():
        return client.get("api/session").json()["login"]

    with running({"pump": pump.port}, web=ANY_PORT) as gateway, client_of(gateway) as client:
        log_in(client)
        assert who() == "Ann"
        kept = dict(client.cookies)
        client.post("api/logout", json={})
        client.cookies = kept
        assert who() is None
        client.cookies.clear()
        log_in(client)
        assert who() == "Ann"
        logins.set_login(ann, "Ann", "another horse")
        assert who() is None
        monkeypatch.setattr(sessions, "SESSION_S", -1)
        assert log_in(client, password="another horse").is_success
        assert who() is None


def test_five_wrong_passwords_make_even_the_right_one_wait(pump, ann, monkeypatch):
    logins.set_login(ann, "Bo", PASSWORD)
    with running({"pump": pump.port}, web=ANY_PORT) as gateway, client_of(gateway) as client:
        assert {log_in(client).status_code for _ in range(6)} == {200}
        assert {log_in(client, password="wrong").status_code for _ in range(5)} == {401}
        refused = log_in(client)
        assert (refused.status_code, 0 < int(refused.headers["retry-after"]) <= 300) == (429, True)
        assert log_in(client, "Bo").is_success
        assert {log_in(client, f"guest {n}").status_code for n in range(20)} == {401}
        assert log_in(client, "Bo").status_code == 429
        monkeypatch.setattr(sessions, "ATTEMPTS_WITHIN_S", 0)
        assert log_in(client).is_success


@pytest.mark.parametrize(("plain_login", "status"), [(False, 403), (True, 200)])
def test_beyond_loopback_a_password_needs_https_or_an_option(pump, ann, plain_login, status):
    """The headers are those of a proxy on this computer."""
    options = {"web": ANY_PORT, "allowed_hosts": ("plant.example",), "plain_login": plain_login}
    with running({"pump": pump.port}, **options) as gateway, client_of(gateway) as client:
        plain = log_in(client, host="plant.example", origin="http://plant.example")
        assert (plain.status_code, "--plain-login" in plain.text) == (status, not plain_login)
        encrypted = log_in(client, host="plant.example", origin="https://plant.example")
        assert "secure" in encrypted.headers["set-cookie"].lower()


def test_a_damaged_file_of_logins_lets_nobody_in_and_hides_no_machine(pump, ann):
    with running({"pump": pump.port}, web=ANY_PORT) as gateway, client_of(gateway) as client:
        log_in(client)
        ann.write_text("{")
        assert statuses(client) == {log_in(client).status_code} == {503}
        assert client.get("api/machines").json()["machines"][0]["machine"] == "pump"
    with running({"pump": pump.port}, web=ANY_PORT) as gateway, client_of(gateway) as client:
        assert "is no file of logins" in log_in(client).text


def log_in_at(page, password=PASSWORD):
    page.get_by_label("Login", exact=True).fill("Ann")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


@pytest.mark.long
def test_each_action_is_done_from_a_phone_and_a_note_stays_text(tab, expect, pump, ann):
    page = tab.page
    page.set_viewport_size(PHONE)

    def act(button, by="Ann"):
        page.locator("#summary").get_by_role("button", name=button).press("Enter")
        expect(page.locator("#action-title")).to_have_text(f"{button}: pump")
        page.keyboard.type(MARKUP)
        page.get_by_label("Your name").fill(by)
        page.keyboard.press("Enter")
        expect(page.locator("#action")).to_be_hidden()

    with alarmed(pump) as (gateway, _):
        page.goto(f"{gateway.web_url}#machine=pump")
        page.get_by_role("button", name="Log in").click()
        log_in_at(page)
        expect(page.locator("#account")).to_have_text("Log out Ann")
        assert page.evaluate("document.cookie") == ""

        act("Acknowledge", by="Bo")
        standing = page.locator("#summary .standing")
        expect(standing).to_contain_text("Acknowledged by Bo (Ann), faulty since")
        expect(standing.locator("q")).to_have_text(MARKUP)
        act("Mark as known")
        expect(standing).to_contain_text("Marked as known by Ann")
        act("Take a waveform")
        expect(page.locator("#spectra .captured")).to_contain_text("by Ann")
        expect(page.locator("#waterfall .note")).to_contain_text("2 waveforms of axis X")
        act("Record a repair")
        expect(page.locator("#summary .state")).to_have_text(["learning"])  # two, for a moment
        assert not tab.scrolls_sideways()

        page.get_by_role("link", name="Alarms").click()
        expect(page.locator("#all-alarms .sequel q")).to_have_text([MARKUP] * 3)
        assert page.locator("main img").count() == 0
        people = ["Bo (Ann)", "Ann", "Ann", "Ann"]
        assert done(gateway) == [(k, by, MARKUP) for k, by in zip(KINDS, people, strict=True)]
        assert tab.mishaps == []


@pytest.mark.long
def test_a_machine_of_two_folders_is_acknowledged_at_one_and_repaired_at_both(
    tab, expect, works, ann
):
    page, points = tab.page, ("Pump/NDE", "Pump/DE")
    works.write(more='[[machine.point]]\nname = "DE"\nfolder = "DE"')
    route(works.folder, healthy=4)
    for month in (4, 5):  # a danger, so that it leads even once it is acknowledged
        drop(works.folder, month, "outer-race", level=8)
    route(works.folder.with_name("DE"), healthy=4, faulty=2, severity=0.1)
    with works.running(web=ANY_PORT) as gateway:
        until(lambda: all(gateway.machine(name).episode for name in points))
        page.goto(f"{gateway.web_url}#view=alarms")
        page.locator("#open-alarms li", has_text="Pump/NDE").get_by_role("button").click()
        log_in_at(page)
        page.locator("#action .main").click()
        page.get_by_role("link", name="Machines", exact=True).click()
        expect(page.locator(".tile .standing")).to_contain_text(". Not acknowledged: DE")
        page.locator(".tile").click()
        page.locator("#summary").get_by_role("button", name="Record a repair").click()
        expect(page.get_by_label("Learn over")).to_be_hidden()
        page.get_by_label("Also at Pump/DE").check()
        page.locator("#action .main").click()
        expect(page.locator("#action")).to_be_hidden()
        acted = [(event["kind"], event["machine"]) for event in gateway.history.events(ACTIONS)]
        assert acted == [("acknowledgement", points[0]), *(("repair", name) for name in points)]


@pytest.mark.long
def test_a_folders_alarm_is_withdrawn_only_with_a_login_and_a_note(tab, expect, works, ann):
    page = tab.page
    route(works.folder, 4, 1)
    with works.running(web=ANY_PORT) as gateway:
        until(lambda: gateway.machine("Pump/NDE").episode)
        page.goto(f"{gateway.web_url}#machine=Pump/NDE")
        assert page.evaluate(FROM_A_SCRIPT, [f"{gateway.web_url}api/withdraw_alarm", ""]) == 401
        page.locator("#summary").get_by_role("button", name="Withdraw as false").click()
        log_in_at(page)
        page.locator("#action .main").click()
        expect(page.locator("#action .refusal")).to_contain_text("a note on why")
        page.get_by_label("Note", exact=True).fill("wrong pump")
        page.locator("#action .main").click()
        expect(page.locator("#summary")).to_contain_text("measure again")
        assert done(gateway) == [("withdrawal", "Ann", "wrong pump")]


@contextmanager
def other_origin():
    """An empty page on another port of loopback, to which the gateway's cookie is sent too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><title>other</title><body>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


FROM_A_SCRIPT = """([url, token]) => fetch(url, {
    method: "POST", credentials: "include", body: '{"name": "pump"}',
    headers: { "Content-Type": "application/json", "X-Rotorwatch-Token": token },
}).then((reply) => reply.status, () => "blocked")"""
FROM_A_FORM = """(action) => {
    const form = Object.assign(document.createElement("form"), { action, method: "POST" });
    document.body.appendChild(form).submit();
}"""


@pytest.mark.long
def test_a_browser_is_refused_without_the_login_and_from_another_origin(tab, expect, pump, ann):
    page = tab.page
    with alarmed(pump) as (gateway, _), other_origin() as elsewhere:
        urls = [f"{gateway.web_url}api/{path}" for path in ROUTES]
        page.goto(f"{gateway.web_url}#machine=pump")
        for button, url in zip(BUTTONS, urls, strict=True):
            assert page.evaluate(FROM_A_SCRIPT, [url, ""]) == 401
            page.locator("#summary").get_by_role("button", name=button).click()
            expect(page.locator("#login")).to_be_visible()
            expect(page.locator("#action")).to_be_hidden()
            page.keyboard.press("Escape")
        page.locator("#summary").get_by_role("button", name="Acknowledge").click()
        log_in_at(page, "wrong")
        expect(page.locator("#login .refusal")).to_have_text("The name or the password is wrong.")
        log_in_at(page)
        expect(page.locator("#action")).to_be_visible()

        token, other = page.evaluate("localStorage.token"), page.context.new_page()
        for url in urls:
            other.goto(elsewhere)
            assert other.evaluate(FROM_A_SCRIPT, [url, token]) == "blocked"
            with other.expect_navigation() as answer:
                other.evaluate(FROM_A_FORM, url)
            assert answer.value.status == 403

        page.get_by_label("Note", exact=True).fill("kept")
        logins.remove_login(ann, "Ann")
        page.locator("#action .main").click()
        expect(page.locator("#login")).to_be_visible()
        expect(page.locator("#action textarea")).to_have_value("kept")
        page.reload()
        expect(page.locator("#summary")).to_contain_text("This page is read-only")
        assert page.locator("[data-acts]").count() == 0
        assert done(gateway) == []
