"""Who may ask: whoever has the token or, without one, this computer's own programs."""

from collections.abc import Callable
from hmac import compare_digest
from re import fullmatch

from starlette.exceptions import HTTPException
from starlette.requests import Request

from seqdsl.errors import SeqdslError

LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")
NEW_TOKEN = "set SEQDSL_TOKEN to a secret, such as what `openssl rand -hex 24` prints"


def token_check(token: str | None) -> Callable[[Request], None]:
    """A function that refuses a request without the token, if there is one."""
    if token is None:
        return lambda request: None
    if not fullmatch(r"[!-~]+", token):
        raise SeqdslError("a token is one or more ASCII characters, without spaces", NEW_TOKEN)

    def check(request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not compare_digest(given.strip().encode(), token.encode()):
            message = "the token is missing or wrong; send it as Authorization: Bearer TOKEN"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return check


def check_content_type(request: Request) -> None:
    """Another site's page may post a form or plain text without the server's consent, not JSON."""
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise HTTPException(415, "the body must be sent with Content-Type: application/json")
