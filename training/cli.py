"""`fissura-train`: reads the command line, and turns errors into messages."""

import sys
from collections.abc import Sequence

from training.commands import build, papers, specimen, steps
from training.commands.options import Arguments, Parser
from training.errors import TrainingError


def _parser() -> Parser:
    parser = Parser(prog="fissura-train", description="Simulates a rig, and trains a model for it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (specimen, build, steps, papers):
        group.add_to(commands)
    return parser


def main(typed: Sequence[str] | None = None) -> None:
    typed = sys.argv[1:] if typed is None else typed
    args = _parser().parse_args(typed, Arguments(typed=typed))
    from app.errors import Refusal
    from app.inference.bundle import BundleError
    from app.rigs import RigError

    try:
        args.command(args)
    except (TrainingError, RigError, BundleError, Refusal, OSError) as error:
        sys.exit(f"fissura-train: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"fissura-train: {error}. Training needs the extra: pip install '.[train]'")
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
