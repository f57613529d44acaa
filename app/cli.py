"""The `fissura` command. Each subcommand imports what it needs, so that --help is quick."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import TypeAlias

from app.errors import Refusal, StartError

_SETTINGS = {
    "host": "the address to listen on (default: 127.0.0.1)",
    "port": "default: 8000",
    "workers": "how many processes serve (default: 1)",
    "database_url": "a SQLAlchemy URL (default: a SQLite file in the user's data folder)",
    "models_dir": "a folder of bundles, served beside the shipped ones",
    "provider": "cpu or cuda (default: cpu)",
}
_TIME = "a date in UTC, or an RFC 3339 time"

_Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def main(argv: Sequence[str] | None = None) -> None:
    arguments = _parser().parse_args(argv)
    # Options travel as variables, which workers inherit.
    for name in _SETTINGS:
        if (value := getattr(arguments, name, None)) is not None:
            os.environ[f"FISSURA_{name.upper()}"] = value
    # Requests already run side by side, so BLAS's threads would only compete with them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    from app.settings import load_settings

    try:
        settings = load_settings()
        pkgutil.resolve_name(arguments.run)(arguments, settings)
    except (StartError, Refusal) as error:
        sys.exit(f"fissura: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fissura",
        description="Crack maps from elastic waves and electrical resistance tomography.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    _command(commands, "serve", "run the HTTP server", "app.server:serve", *_SETTINGS)
    _add_replay(commands)
    _add_prune(commands)
    _add_webhooks(commands)
    return parser


def _add_replay(commands: _Commands) -> None:
    summary = "assess stored measurements with a newer model, and keep the earlier results"
    settings = "database_url", "models_dir", "provider"
    replay = _command(commands, "replay", summary, "app.maintenance:replay", *settings)
    replay.add_argument("--structure", help="default: all")
    replay.add_argument("--model", help="default: each structure's own, as it is now")
    replay.add_argument("--since", help=_TIME)
    replay.add_argument("--until", help=_TIME)


def _add_prune(commands: _Commands) -> None:
    summary = "show old raw measurements, and drop them if told to; results stay"
    prune = _command(commands, "prune", summary, "app.maintenance:prune_raw_data", "database_url")
    prune.add_argument("--before", required=True, help=_TIME)
    prune.add_argument("--structure", help="default: all")
    prune.add_argument("--yes", action="store_true", help="drop them without asking")


def _add_webhooks(commands: _Commands) -> None:
    parser = commands.add_parser("webhooks", help="set the addresses that alarms are sent to")
    actions = parser.add_subparsers(title="actions", required=True, metavar="ACTION")
    _command(
        actions, "list", "show how each is doing", "app.maintenance:list_webhooks", "database_url"
    )
    for name, summary in (
        ("add", "add an address, and print its secret"),
        ("remove", "remove one"),
    ):
        run = f"app.maintenance:{name}_webhook"
        _command(actions, name, summary, run, "database_url").add_argument("url")


def _command(
    commands: _Commands, name: str, summary: str, run: str, *settings: str
) -> argparse.ArgumentParser:
    """`run` names a function of the arguments and the settings."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    group = parser.add_argument_group(
        "settings", "Each is also a variable, such as FISSURA_DATABASE_URL."
    )
    for setting in settings:
        group.add_argument("--" + setting.replace("_", "-"), help=_SETTINGS[setting])
    parser.set_defaults(run=run)
    return parser
