"""The live page, the JSON behind it, and /metrics. Nothing here changes a node or the history."""

import gzip
import time
import zlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from rotorwatch.errors import InputError
from rotorwatch.gateway.machines import Document, MachineState
from rotorwatch.gateway.metrics import GatewayCollector
from rotorwatch.gateway.opinion import opinion_text
from rotorwatch.gateway.options import DAY_S
from rotorwatch.node.wording import settings_text

if TYPE_CHECKING:
    from rotorwatch.gateway.service import Gateway

LONGEST_SPAN_S = 3660 * DAY_S
EVENTS_SHOWN = 30
_SCRIPT = "text/javascript"
_ASSETS = {
    "/": ("rotorwatch.gateway", "static/index.html", "text/html"),
    "/page.css": ("rotorwatch.gateway", "static/page.css", "text/css"),
    "/icon.svg": ("rotorwatch.gateway", "static/icon.svg", "image/svg+xml"),
    "/plotly.js": ("plotly", "package_data/plotly.min.js", _SCRIPT),
    **{
        f"/{name}.js": ("rotorwatch.gateway", f"static/{name}.js", _SCRIPT)
        for name in ("page", "overview", "machine", "charts", "elements")
    },
}
_FIGURES = ("ikl", "ikl_limit", "rms", "rms_limit", "velocity_mm_s", "velocity_limit_mm_s", "zone")


def build_site(gateway: "Gateway") -> Starlette:
    registry = CollectorRegistry()
    registry.register(GatewayCollector(gateway))

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    def as_json(answer: Callable[["Gateway", Request], Document]) -> Callable[[Request], Response]:
        return lambda request: JSONResponse(
            answer(gateway, request), headers={"Cache-Control": "no-store"}
        )

    answers = {"machines": _machines, "machine": _machine, "trend": _trend, "waveform": _waveform}
    return Starlette(
        routes=[
            Route("/metrics", metrics),
            *(Route(f"/api/{name}", as_json(answer)) for name, answer in answers.items()),
            *(Route(path, partial(_asset, path)) for path in _ASSETS),
        ],
        exception_handlers={InputError: lambda _, error: PlainTextResponse(str(error), 404)},
    )


@cache
def _packed(path: str) -> bytes:
    package, name, _ = _ASSETS[path]
    return gzip.compress(files(package).joinpath(name).read_bytes(), compresslevel=1, mtime=0)


def _asset(path: str, request: Request) -> Response:
    packed = _packed(path)
    tag = f'W/"{zlib.crc32(packed):08x}"'
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, 200, headers | {"Content-Encoding": "gzip"}, _ASSETS[path][2])
    return Response(gzip.decompress(packed), 200, headers, _ASSETS[path][2])


def _machines(gateway: "Gateway", _: Request) -> Document:
    return {
        "gateway": gateway.options.name,
        "now_ms": round(1000 * time.time()),
        "ticked_ms": round(1000 * gateway.ticked),
        "problems": gateway.problems.standing(),
        "machines": [_card(machine) for machine in gateway.machines()],
    }


def _card(machine: MachineState) -> Document:
    health = machine.snapshot.health if machine.snapshot and machine.online else None
    return {
        "machine": machine.name,
        "state": machine.state,
        "alarm_latched": machine.alarm_latched,
        "evidence": machine.evidence,
        "time_ms": machine.heard and round(1000 * machine.heard.timestamp()),
        "label": machine.frame.label if machine.frame and machine.online else None,
        "unit": "g" if machine.status and machine.status.sensor.g_per_count else None,
        "recent_rms": [float(f"{rms:.3g}") for rms in machine.recent_rms],
    } | {name: health and getattr(health, name) for name in _FIGURES}


def _named(gateway: "Gateway", request: Request) -> MachineState:
    try:
        return gateway.machine(request.query_params["name"])
    except KeyError:
        raise HTTPException(404, "This gateway has no such machine.") from None


def _machine(gateway: "Gateway", request: Request) -> Document:
    machine = _named(gateway, request)
    status, alarm = machine.status, gateway.history.last_alarm(machine.name) or machine.alarm
    opinion = alarm and alarm.get("second_opinion")
    return machine.document | {
        "last_alarm": alarm,
        "opinion_text": opinion and opinion_text(opinion),
        "sensor": status and str(status.sensor),
        "rate_hz": status and status.sensor.rate_hz,
        "settings": status and settings_text(status.settings),
        "events": list(gateway.history.rows("events", machine.name, last=EVENTS_SHOWN)),
    }


def _trend(gateway: "Gateway", request: Request) -> Document:
    text = request.query_params.get("span_s", str(DAY_S))
    if not (text.isdecimal() and len(text) < 12 and 1 <= int(text) <= LONGEST_SPAN_S):
        raise HTTPException(400, f"span_s is a whole number from 1 to {LONGEST_SPAN_S}.")
    now = datetime.now(UTC)
    since = now - timedelta(seconds=int(text))
    return gateway.history.trend(_named(gateway, request).name, since, now)


def _waveform(gateway: "Gateway", request: Request) -> Document:
    alarm_id = request.query_params.get("id", "")
    recording = gateway.history.waveform(alarm_id)
    return {
        "rate_hz": recording.rate_hz,
        "unit": recording.unit,
        "channels": dict(
            zip(recording.names, recording.samples.astype(float).round(5).tolist(), strict=True)
        ),
        "envelope": gateway.history.envelope(alarm_id),
    }
