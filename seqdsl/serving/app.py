"""The routes of the service."""

from collections.abc import Sequence
from importlib.resources import files

import orjson
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from seqdsl.errors import InputError
from seqdsl.runtime.predictor import Predictor
from seqdsl.serving.access import LOCAL_HOSTS, check_content_type, token_check
from seqdsl.serving.answers import answer_body
from seqdsl.serving.metrics import Metrics
from seqdsl.serving.openapi import describe

_MOST_INLINE_BYTES = 8192  # Below it, handing over to a thread costs more than it frees.
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    predictor: Predictor,
    *,
    token: str | None = None,
    max_body: int = 2**20,
    hosts: Sequence[str] = LOCAL_HOSTS,
) -> ASGIApp:
    """An ASGI application. Without a `token`, it answers only under the names in `hosts`."""
    check_token, metrics = token_check(token), Metrics()
    description = orjson.dumps(describe(predictor, token is not None))

    async def predict(request: Request) -> Response:
        check_token(request)
        check_content_type(request)
        try:
            body = await request.body()
        except ClientDisconnect:
            raise HTTPException(400, "the body ended early") from None
        if len(body) <= _MOST_INLINE_BYTES:
            answer = answer_body(predictor, body)
        else:
            answer = await run_in_threadpool(answer_body, predictor, body)
        metrics.records.inc(len(answer) if isinstance(answer, list) else 1)
        # orjson writes null for a number that is not finite, which JSON cannot hold.
        content = orjson.dumps(answer, option=orjson.OPT_NON_STR_KEYS)
        return Response(content, media_type="application/json")

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def openapi(request: Request) -> Response:
        check_token(request)
        return Response(description, media_type="application/json")

    async def scrape(request: Request) -> Response:
        check_token(request)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    routes = [
        Route("/predict", predict, methods=["POST"], max_body_size=max_body),
        Route("/health", health),
        Route("/openapi.json", openapi),
        Route("/metrics", scrape),
        _page_file("/", "index.html", "text/html"),
        _page_file("/form.js", "form.js", "text/javascript"),
        _page_file("/form.css", "form.css", "text/css"),
    ]
    handlers = dict.fromkeys((HTTPException, InputError), _refuse)
    app: ASGIApp = Starlette(routes=routes, exception_handlers=handlers)
    if token is None:  # Another site can point its own name at 127.0.0.1, but cannot hide that.
        app = TrustedHostMiddleware(app, hosts, www_redirect=False)
    return metrics.timing(app, {route.path for route in routes})


def _page_file(path: str, name: str, media_type: str) -> Route:
    """The page holds nothing of the model, so it needs no token."""
    content = (files("seqdsl.serving") / "page" / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)

    return Route(path, send)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    assert isinstance(error, InputError)
    place = {"column": error.column, "row": error.row}
    return JSONResponse({"error": error.message, "help": error.help, **place}, 422)
