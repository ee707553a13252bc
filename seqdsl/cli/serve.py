"""seqdsl serve"""

import sys
from pathlib import Path

import click

from seqdsl.cli.predict import device_option, model_argument
from seqdsl.extras import require


@click.command(context_settings={"show_default": True})
@model_argument
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option(
    "--token", envvar="SEQDSL_TOKEN", show_envvar=True, help="The secret that callers must send."
)
@click.option(
    "--max-body",
    type=click.IntRange(1, 1024),
    default=1,
    metavar="MB",
    help="The size of the largest request.",
)
@click.option("--strict", is_flag=True, help="Refuse unseen labels and far-out numbers.")
@device_option
def serve(
    model: Path, host: str, port: int, token: str | None, max_body: int, strict: bool, device: str
) -> None:
    """Score records over HTTP, with a form to try one.

    MODEL is an .onnx file or a run folder.
    """
    require("serving", "serve", "cpu")
    from seqdsl.runtime.predictor import Predictor
    from seqdsl.serving.access import LOCAL_HOSTS
    from seqdsl.serving.app import create_app
    from seqdsl.serving.server import host_name, listen, run

    predictor = Predictor(model, strict=strict, device=device)
    with listen(host, port, has_token=token is not None) as listener:
        name = host_name(listener)
        app = create_app(
            predictor, token=token, max_body=max_body * 2**20, hosts=[*LOCAL_HOSTS, name]
        )
        print(f"Serving at http://{name}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        run(app, listener)
