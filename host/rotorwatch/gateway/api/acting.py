"""The requests that change something, and whose are taken."""

import ipaddress
import logging
from collections.abc import Awaitable, Callable
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from rotorwatch.errors import InputError, NodeError
from rotorwatch.gateway.actions import Actions
from rotorwatch.gateway.api.sessions import SESSION_S, Session, Sessions
from rotorwatch.gateway.logins import LONGEST_PASSWORD, logins_path, read_logins
from rotorwatch.gateway.options import LONGEST_NAME, GatewayOptions

log = logging.getLogger(__name__)

LONGEST_BODY = 32_768  # the longest note, with each character escaped
TOKEN_HEADER = "X-Rotorwatch-Token"
_NOT_STORED = {"Cache-Control": "no-store"}


class _Nothing(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Credentials(_Nothing):
    login: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
    password: Annotated[str, msgspec.Meta(max_length=LONGEST_PASSWORD)]


class _Action(_Nothing):
    """`by` is the person at a login that several share."""

    name: str
    by: str = ""
    note: str = ""


class _Signing(_Action):
    alarm_id: str | None = None


class _Repair(_Action):
    duration_s: Annotated[float, msgspec.Meta(gt=0)] | None = None


class _Burst(_Action):
    channel: str | None = None


_ACTIONS = {
    "acknowledge": _Signing,
    "mark_known": _Signing,
    "withdraw_alarm": _Signing,
    "record_repair": _Repair,
    "take_waveform": _Burst,
}


class Desk:
    """Lets people log in, and passes their actions on."""

    def __init__(self, actions: Actions, options: GatewayOptions, port: int) -> None:
        self._actions, self._plain_login = actions, options.plain_login
        self._sessions = Sessions(path := logins_path(options.logins))
        self._cookie = f"rotorwatch-{port}"  # a host's gateways share their cookies
        try:
            if not read_logins(path) and options.logins is not None:
                log.warning(
                    "The page is read-only, as %s has no logins: see `rotorwatch login`", path
                )
        except InputError as error:  # which is no reason to leave a plant unwatched
            log.warning("The page is read-only: %s", error)

    def routes(self) -> list[Route]:
        posts: dict[str, tuple[type, Callable[[Request, Any], Response]]] = {
            "login": (_Credentials, self._log_in),
            "logout": (_Nothing, self._log_out),
            **{name: (body, self._act) for name, body in _ACTIONS.items()},
        }
        return [
            Route("/api/session", self._describe),
            *(
                Route(f"/api/{name}", _posted(*how), methods=["POST"])
                for name, how in posts.items()
            ),
        ]

    def _find(self, request: Request) -> Session | None:
        cookie = request.cookies.get(self._cookie, "")
        return self._sessions.find(cookie, request.headers.get(TOKEN_HEADER, ""))

    def _require(self, request: Request) -> Session:
        if session := self._find(request):
            return session
        raise HTTPException(401, "Log in first.")

    def _describe(self, request: Request) -> Response:
        session = self._find(request)
        answer = {
            "login": session and session.name,
            "has_logins": bool(self._sessions.logins()),
            "plain_login": self._plain_login,
        }
        return JSONResponse(answer, headers=_NOT_STORED)

    def _log_in(self, request: Request, body: _Credentials) -> Response:
        address = request.client.host if request.client else ""
        origin = request.headers.get("origin")
        # Behind a proxy every request comes from loopback, and only the origin tells how.
        encrypted = origin is not None and origin.startswith("https://")
        host = _host_of(origin or f"//{request.headers.get('host')}").hostname or ""
        if not (encrypted or self._plain_login or (_is_loopback(host) and _is_loopback(address))):
            raise HTTPException(
                403,
                "A password would cross the network unencrypted. Use HTTPS through a proxy, "
                "or start the gateway with --plain-login.",
            )
        session = self._sessions.log_in(body.login, body.password, address)
        answer = JSONResponse({"login": session.name, "token": session.token}, headers=_NOT_STORED)
        answer.set_cookie(
            self._cookie,
            session.cookie,
            SESSION_S,
            secure=encrypted,
            httponly=True,
            samesite="strict",
        )
        return answer

    def _log_out(self, request: Request, _: _Nothing) -> Response:
        self._sessions.log_out(self._require(request))
        answer = JSONResponse({"login": None})
        answer.delete_cookie(self._cookie, httponly=True, samesite="strict")
        return answer

    def _act(self, request: Request, body: _Action) -> Response:
        login, person = self._require(request).name, body.by.strip()
        by = login if person in ("", login) else f"{person} ({login})"
        method = getattr(self._actions, request.url.path.rpartition("/")[2])
        try:
            return JSONResponse(method(**msgspec.structs.asdict(body) | {"by": by}))
        except InputError as error:
            raise HTTPException(409, str(error)) from error
        except (NodeError, OSError) as error:
            raise HTTPException(502, str(error)) from error


def _posted(
    kind: type, answer: Callable[[Request, Any], Response]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if not _is_own(request):
            raise HTTPException(403, "Only this gateway's own page may ask for that.")
        # No form can send this type, and no other site's script without asking first.
        if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
            raise HTTPException(415, "Send JSON, with Content-Type: application/json.")
        data = b""
        async for chunk in request.stream():
            if len(data := data + chunk) > LONGEST_BODY:
                raise HTTPException(413, f"A request is up to {LONGEST_BODY:,} bytes.")
        try:
            body: object = msgspec.json.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise HTTPException(400, str(error)) from error
        return await run_in_threadpool(answer, request, body)

    return endpoint


def _is_own(request: Request) -> bool:
    """False if a browser says that another origin's page made the request."""
    if site := request.headers.get("sec-fetch-site"):  # which holds if a proxy has changed the host
        return site == "same-origin"
    origin = request.headers.get("origin")
    return origin is None or _host_of(origin).netloc == request.headers.get("host")


def _host_of(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
