"""The gateway against Mosquitto, on loopback."""

import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from rotorwatch.gateway import mqtt, service
from support.brokers import ROOT
from support.gateways import running, until, until_opinion, until_state
from support.routes import route


def last(heard, topic, key):
    return [None, *(payload[key] for payload in heard(topic))][-1]


def until_problem(gateway, words):
    until(lambda: words in gateway.problems.standing().get("mqtt", ""))


def test_two_gateways_keep_retained_states_under_names_that_break_no_topic(broker, new_pump):
    broker.start()
    name, topic = "a/+/# é", f"{ROOT}/a%2F%2B%2F%23%20%C3%A9/state"
    with running({name: new_pump().port}, mqtt=broker.url) as gateway:
        with running({name: new_pump().port}, mqtt=f"{broker.url}/site/b/") as other:
            until_state(other, "ok", name)
        until_state(gateway, "ok", name)
        with broker.subscriber() as heard:
            until(lambda: last(heard, topic, "state") == "ok")
            assert (last(heard, topic, "machine"), last(heard, topic, "version")) == (name, 1)
            assert last(heard, f"{ROOT}/status", "online") is True
            assert last(heard, "site/b/plant/status", "online") is False
            assert last(heard, topic.replace("rotorwatch", "site/b"), "state") == "offline"


def test_a_worsening_while_the_gateway_is_down_is_published_once(broker, pump, tmp_path):
    broker.start()
    options = {"mqtt": broker.url, "database": tmp_path / "history.db"}
    with broker.subscriber() as heard:
        for size, severity in ((0.1, "alarm"), (1, "danger"), (1, "danger")):
            pump.device.steer(condition="outer-race", severity=size)
            pump.device.run(600)
            with running({"pump": pump.port}, **options):
                until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "alarm")
                assert last(heard, f"{ROOT}/pump/state", "severity") == severity
            until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "offline")
        assert [alarm["severity"] for alarm in heard(f"{ROOT}/pump/alarm")] == ["alarm", "danger"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_alarm_is_lost_while_the_broker_is_stopped(broker, pump, stop):
    broker.start()
    with broker.subscriber("pager"):
        pass
    broker.stop()  # which saves the pager's session
    broker.start()
    with (
        broker.subscriber("pager") as heard,
        running({"pump": pump.port}, mqtt=broker.url) as gateway,
    ):
        until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "ok")
        if stop == signal.SIGKILL:  # first it hangs, with the alarms sent and not confirmed
            broker.send(signal.SIGSTOP)
        else:
            broker.stop()
            until_problem(gateway, "no connection")
        pump.have_an_alarm()
        until_opinion(gateway)
        pump.device.press_button()
        pump.have_an_alarm()
        until(lambda: len(list(gateway.history.rows("alarms"))) == 2)
        raised = {alarm["id"] for alarm in gateway.history.rows("alarms")}
        broker.stop(stop)
        broker.start()
        for leaf in ("alarm", "opinion"):
            until(lambda leaf=leaf: {a["id"] for a in heard(f"{ROOT}/pump/{leaf}")} == raised)
        until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "alarm")
        until(lambda: "acknowledged" in [event["kind"] for event in heard(f"{ROOT}/pump/event")])
        assert last(heard, f"{ROOT}/status", "online") is True
        assert gateway.problems.standing() == {}


def test_an_answer_that_cannot_be_parsed_is_reported_and_does_not_end_the_retries(broker, pump):
    pump.have_an_alarm()
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", broker.port)) as old_broker:
            gateway = stack.enter_context(running({"pump": pump.port}, mqtt=broker.url))
            old_broker.settimeout(30)
            with old_broker.accept()[0] as line:
                old_broker.close()
                line.recv(4096)
                line.sendall(bytes([0x20, 2, 0, 5]))  # MQTT 3.1.1's "not authorized"
                until_problem(gateway, "no connection")
        broker.start()
        with broker.subscriber() as heard:
            until(lambda: last(heard, f"{ROOT}/pump/alarm", "fault") == "outer-race")


def test_an_alarm_outlasts_a_restart_of_the_gateway_and_is_sent_once(broker, pump, tmp_path):
    options = {"database": tmp_path / "history.db", "mqtt": broker.url}
    with running({"pump": pump.port}, **options) as gateway:
        pump.have_an_alarm()
        until_opinion(gateway)
    pump.device.press_button()
    broker.start()
    with broker.subscriber() as heard:
        for _ in range(2):
            with running({"pump": pump.port}, **options):
                until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "ok")
            until(lambda: last(heard, f"{ROOT}/status", "online") is False)
        assert [alarm["fault"] for alarm in heard(f"{ROOT}/pump/alarm")] == ["outer-race"]


def test_a_killed_gateway_leaves_its_will_and_its_states_expire(broker, pump):
    broker.start()
    program = (
        "from rotorwatch.commands import main; from rotorwatch.gateway import mqtt\n"
        "mqtt.STATE_EXPIRY_S = 1; main()"
    )
    words = ["stream", f"pump={pump.port}", "--mqtt", broker.url, "--name", "plant", "--quiet"]
    with broker.subscriber() as heard:
        with subprocess.Popen([sys.executable, "-c", program, *words]) as process:
            try:
                until(lambda: last(heard, f"{ROOT}/pump/state", "state") == "ok")
            finally:
                process.kill()
        until(lambda: last(heard, f"{ROOT}/status", "online") is False)

    def retained_states():
        with broker.subscriber() as heard:
            until(lambda: heard(f"{ROOT}/status"))
        return heard(f"{ROOT}/pump/state")

    until(lambda: not retained_states())


def test_an_alarm_that_the_broker_refuses_is_kept_until_it_may_pass(
    broker, pump, tmp_path, monkeypatch
):
    monkeypatch.setattr(mqtt, "REFUSED_RETRY_S", 0.3)
    rules = tmp_path / "rules"
    rules.write_text(f"topic write {ROOT}/status\n")
    broker.start(f"allow_anonymous true\nacl_file {rules}")
    url = f"mqtt://127.0.0.1:{broker.guarded_port}"
    with broker.subscriber() as heard, running({"pump": pump.port}, mqtt=url) as gateway:
        pump.have_an_alarm()
        until_opinion(gateway)
        until_problem(gateway, "refuses")
        assert not heard(f"{ROOT}/pump/alarm")
        rules.write_text(f"topic write {ROOT}/#\n")
        broker.send(signal.SIGHUP)
        until(lambda: heard(f"{ROOT}/pump/alarm") and not gateway.problems.standing())


def test_tls_is_verified_and_the_login_comes_from_the_environment(
    broker, pump, tool, tmp_path, monkeypatch
):
    key, certificate, passwords = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "logins"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([tool("openssl"), *request.split(), *more], check=True, capture_output=True)
    subprocess.run([tool("mosquitto_passwd"), "-c", "-b", passwords, "plant", "right"], check=True)
    broker.start(f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}")
    monkeypatch.setenv("ROTORWATCH_MQTT_USERNAME", "plant")

    def gateway_with(host, authority, password):
        monkeypatch.setenv("ROTORWATCH_MQTT_CA", str(authority))
        monkeypatch.setenv("ROTORWATCH_MQTT_PASSWORD", password)
        return running({"pump": pump.port}, mqtt=f"mqtts://{host}:{broker.guarded_port}")

    with broker.subscriber() as heard:
        for settings, complaint in (
            (("127.0.0.1", "", "right"), "CERTIFICATE_VERIFY_FAILED"),
            (("localhost", certificate, "right"), "Hostname mismatch"),
            (("127.0.0.1", certificate, "wrong"), "Not authorized"),
        ):
            with gateway_with(*settings) as gateway:
                until_problem(gateway, complaint)
        assert not heard(f"{ROOT}/status")
        with gateway_with("127.0.0.1", certificate, "right"):
            until(lambda: heard(f"{ROOT}/pump/state"))


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("mqtt://plant:secret@127.0.0.1", "takes no credentials"),
        ("127.0.0.1:1883", "write the broker as"),
        ("http://127.0.0.1:1883", "write the broker as"),
        ("mqtt://127.0.0.1:99999", "write the broker as"),
        ("mqtt://", "write the broker as"),
        ("mqtt://127.0.0.1/a/#", "cannot hold + or #"),
    ],
)
def test_a_wrong_url_is_refused_without_showing_a_password(cli, url, complaint):
    outcome = cli("stream", "sim://unused", "--mqtt", url, "--count", 0)
    assert complaint in outcome.err
    assert "secret" not in outcome.err


def test_two_gateways_with_the_default_name_keep_apart_in_any_order(broker, new_pump):
    broker.start()
    ill, well, host = new_pump(), new_pump(), f"rotorwatch/{socket.gethostname()}"
    ill.have_an_alarm()

    def start(pump, number):
        database = pump.flash.with_name(f"{number}.db")
        return running({"pump": pump.port}, mqtt=broker.url, name=None, database=database)

    with broker.subscriber() as heard:
        with start(ill, 1):
            until(lambda: heard(f"{host}/pump/state"))
            with start(well, 2) as second:
                until(lambda: second._view.name != socket.gethostname())
                other = f"rotorwatch/{second._view.name}"
                until(lambda: last(heard, f"{other}/pump/state", "state") == "ok")
            until(lambda: last(heard, f"{other}/status", "online") is False)
            assert [status["online"] for status in heard(f"{host}/status")] == [True]
        with start(well, 2):
            until(lambda: last(heard, f"{other}/status", "online"))
        assert {state["alarm_latched"] for state in heard(f"{host}/pump/state")} == {True}


def test_a_name_that_was_given_twice_is_reported(broker, new_pump):
    broker.start()
    with broker.subscriber() as heard, running({"pump": new_pump().port}, mqtt=broker.url) as first:
        until(lambda: heard(f"{ROOT}/status"))
        with running({"fan": new_pump().port}, mqtt=broker.url) as second:
            for gateway in (first, second):
                assert "its own --name" in until(gateway.problems.standing)["mqtt name"]
        until(lambda: not first.problems.standing() and last(heard, f"{ROOT}/status", "online"))


@pytest.mark.parametrize(
    ("limits", "version"),
    [
        ("", "3.1.1"),
        ("retain_available false", None),
        ("max_inflight_messages 1", None),
        ("max_packet_size 900", None),
        ("max_qos 0", None),
    ],
)
def test_alarms_and_states_arrive_within_the_brokers_limits(broker, pump, limits, version, caplog):
    broker.start(
        f"allow_anonymous true\n{limits}" if "qos" in limits else None,
        limits * ("qos" not in limits),
    )
    port = broker.guarded_port if "qos" in limits else broker.port
    pump.set_zones()
    pump.have_an_alarm()
    options = {"mqtt": f"mqtt://127.0.0.1:{port}", "mqtt_version": version}
    with broker.subscriber(qos=0) as heard, running({"pump": pump.port}, **options):
        until(lambda: heard(f"{ROOT}/pump/opinion") and heard(f"{ROOT}/pump/state"))
        assert [alarm["fault"] for alarm in heard(f"{ROOT}/pump/alarm")] == ["outer-race"]
        state = heard(f"{ROOT}/pump/state")[-1]
    assert "no connection" not in caplog.text
    assert (state["severity"], state["zone"]) == ("danger", "A")
    assert state.get("shortened") if "size" in limits else state["indicators"]["level"]["db"]


def read_packet(line):
    """Its first byte and its body, by section 2 of the MQTT standard."""
    (first,), length, shift = line.read(1), 0, 0
    while True:
        (byte,) = line.read(1)
        length, shift = length | (byte & 127) << shift, shift + 7
        if byte < 128:
            return first, line.read(length)


def test_a_broker_of_3_1_1_that_hangs_up_on_a_subscription_still_gets_the_alarm(pump, monkeypatch):
    monkeypatch.setattr(mqtt, "RECONNECT_S", (0.1, 0.1))
    monkeypatch.setattr(service, "CLOSING_GRACE_S", 0)
    pump.have_an_alarm()
    versions, topics = [], []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        with running({"pump": pump.port}, mqtt=f"mqtt://127.0.0.1:{listener.getsockname()[1]}"):
            while f"{ROOT}/pump/alarm" not in topics:
                with listener.accept()[0] as connection, connection.makefile("rb") as line:
                    connection.settimeout(30)
                    versions.append(read_packet(line)[1][6])
                    connection.sendall(bytes([0x20, 2, 0, versions[-1] == 5]))
                    while versions[-1] == 4 and f"{ROOT}/pump/alarm" not in topics:
                        first, body = read_packet(line)
                        if first >> 4 != 3:  # no PUBLISH
                            break
                        topics.append(body[2 : 2 + body[1]].decode())
    assert versions == [5, 4, 5, 4]


@pytest.mark.long
def test_names_that_went_while_the_gateway_was_dead_are_set_offline_once(broker, works):
    broker.start()
    route(works.folder, 4)
    old = (f"{ROOT}/Pump%2FNDE/state", f"{ROOT}/Pump/machine")
    words = ["stream", works.path, "--db", works.database, "--mqtt", broker.url, "--name", "plant"]
    with broker.subscriber() as heard:
        with subprocess.Popen([sys.executable, "-m", "rotorwatch", *words, "--quiet"]) as process:
            try:
                until(lambda: all(last(heard, topic, "state") == "ok" for topic in old))
            finally:
                process.kill()
        works.path.write_text(works.path.read_text().replace('"Pump"', '"P-101"'))
        for _ in range(2):
            with works.running(mqtt=broker.url):
                until(lambda: last(heard, f"{ROOT}/P-101/machine", "state") == "ok")
            until(lambda: last(heard, f"{ROOT}/P-101/machine", "state") == "offline")
        for topic in old:
            (gone,) = [payload for payload in heard(topic) if payload["state"] == "offline"]
            assert gone == heard(topic)[-1]
            assert (gone["severity"], gone["online"], gone["watched"]) == (None, False, False)
