"""The `fissura` command. Each subcommand imports what it needs, so that --help is quick."""

import argparse
import os
import sys
from collections.abc import Sequence

from app.errors import StartError

_SERVE_OPTIONS = {
    "host": "the address to listen on (default: 127.0.0.1)",
    "port": "default: 8000",
    "workers": "how many processes serve (default: 1)",
    "database_url": "a SQLAlchemy URL (default: a SQLite file in the user's data folder)",
    "models_dir": "a folder of bundles, served beside the shipped ones",
    "provider": "cpu or cuda (default: cpu)",
}


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except StartError as error:
        sys.exit(f"fissura: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fissura",
        description="Crack maps from elastic waves and electrical resistance tomography.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    serve = commands.add_parser(
        "serve",
        help="run the HTTP server",
        description="Run the HTTP server. Each option is also a variable, such as FISSURA_PORT.",
    )
    for name, explanation in _SERVE_OPTIONS.items():
        serve.add_argument("--" + name.replace("_", "-"), help=explanation)
    serve.set_defaults(run=_serve)
    return parser


def _serve(arguments: argparse.Namespace) -> None:
    # Options travel as variables, which workers inherit.
    for name in _SERVE_OPTIONS:
        if (value := getattr(arguments, name)) is not None:
            os.environ[f"FISSURA_{name.upper()}"] = value
    # Requests already run side by side, so BLAS's threads would only compete with them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    from app.settings import load_settings

    settings = load_settings()

    from app.server import serve

    serve(settings)
