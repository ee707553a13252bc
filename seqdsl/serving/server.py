"""Listening on an address."""

import socket
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from seqdsl.errors import SeqdslError
from seqdsl.serving.access import NEW_TOKEN

_SECONDS_TO_FINISH = 10


def listen(host: str, port: int, has_token: bool) -> socket.socket:
    """The address that is judged is the one that is bound, so a name is resolved only once."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not has_token and not ip_address(address[0]).is_loopback:
            message = f"other computers can reach {host}, so serving on it needs a token"
            raise SeqdslError(message, NEW_TOKEN)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        message = f"cannot listen on port {port} of {host!r}: {error}"
        raise SeqdslError(message, "choose another --port or --host") from None


def host_name(listener: socket.socket) -> str:
    """Its address as a URL spells it."""
    address: str = listener.getsockname()[0]
    return f"[{address}]" if listener.family == socket.AF_INET6 else address


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM, after which the requests in progress may finish."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])
