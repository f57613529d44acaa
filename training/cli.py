"""`fissura-train`. Each command imports what it needs when it runs, so that help is instant."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from training.errors import TrainingError

if TYPE_CHECKING:
    from training.scoring.trials import Trials

Arguments = argparse.Namespace


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least}, got {text!r}")
        return int(text)

    return parse


def _simulate(args: Arguments) -> None:
    from app.rigs import find_rig
    from training.simulate import simulate

    options = {"count": args.count, "seed": args.seed, "jobs": args.jobs}
    simulate(find_rig(args.rig), args.out, training=args.for_training, **options)


def _fit(args: Arguments) -> None:
    from training.fit import fit

    history = fit(args.data, args.out, epochs=args.epochs, seed=args.seed)
    print(f"{len(history.validation)} epochs, best validation loss {min(history.validation):.4f}")


def _export(args: Arguments) -> None:
    from training.export import export
    from training.fit import Run

    run = Run.open(args.run)
    command = shlex.join(["fissura-train", *args.typed])
    export(run.trained_network(), run, args.out, _trials(args), command=command)
    print(f"Wrote {args.out}")


def _evaluate(args: Arguments) -> None:
    from app.rigs import find_rig
    from training.evaluate import evaluate

    figures = evaluate(find_rig(args.bundle).parent, _trials(args), record=args.record)
    print(json.dumps(figures, indent=2))


def _build(args: Arguments) -> None:
    from platformdirs import user_cache_path

    from app.rigs import find_rig, load_rig
    from training.build import Effort, build, work_name

    rig_path, trials = find_rig(args.rig), _trials(args)
    usual = Effort.usual_for(load_rig(rig_path))
    effort = Effort(args.count or usual.count, args.epochs or usual.epochs)
    out = args.out or rig_path.parent
    work = args.work or user_cache_path("fissura") / work_name(rig_path, effort, args.seed)
    # The card names all that decides the bundle, and none of this machine's folders.
    command = (
        f"fissura-train build {shlex.quote(Path(args.rig).name)} --seed {args.seed} "
        f"--count {effort.count} --epochs {effort.epochs} "
        f"--cases {trials.count} --per-specimen {trials.per_specimen}"
    )
    figures = build(rig_path, out, work, effort, trials, jobs=args.jobs, command=command)
    for reference, scores in figures["by_reference"].items():
        print(f"Against the {reference}: Dice {scores['dice']}, accuracy {scores['accuracy']}")
    print(f"Wrote {out}. The data set and checkpoints in {work} can be deleted.")


def _trials(args: Arguments) -> "Trials":
    from training.scoring.trials import Trials

    return Trials(args.cases, args.seed, args.per_specimen)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fissura-train", description="Simulates a rig, and trains a model for it."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    seeded, rigged, tried = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    seeded.add_argument("--seed", type=_whole(0), default=0, help="default: 0")
    rigged.add_argument("rig", metavar="RIG", help="a rig file, or a bundled rig's name")
    rigged.add_argument(
        "--jobs", type=_whole(1), default=os.cpu_count(), help="processes (default: one a core)"
    )
    tried.add_argument(
        "--cases", type=_whole(20), default=2000, help="new cases for each measure (default: 2000)"
    )
    tried.add_argument(
        "--per-specimen", type=_whole(1), default=15, help="cases that share one (default: 15)"
    )

    def add(
        name: str, run: Callable[[Arguments], None], text: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text, parents=[*parents, seeded])
        command.set_defaults(command=run)
        return command

    command = add("build", _build, "simulate, fit, export and evaluate in turn", rigged, tried)
    command.add_argument("--out", type=Path, help="the bundle (default: the rig's own folder)")
    command.add_argument("--work", type=Path, help="data and checkpoints (default: user's cache)")
    command.add_argument("--count", type=_whole(256), help="samples to simulate")
    command.add_argument("--epochs", type=_whole(1), help="passes over them")

    command = add("simulate", _simulate, "write a data set, or finish one", rigged)
    command.add_argument("--count", type=_whole(1), required=True, help="samples")
    command.add_argument("--out", type=Path, required=True, help="the data set's folder")
    command.add_argument(
        "--for-training",
        action="store_true",
        help="draw more small damage, and keep only the band of a wave record that networks read",
    )

    command = add("fit", _fit, "train a network on a data set, or go on training it")
    command.add_argument("data", metavar="DATA", type=Path, help="a data set's folder")
    command.add_argument("--out", type=Path, required=True, help="the run's folder")
    command.add_argument("--epochs", type=_whole(1), default=10, help="default: 10")

    command = add("export", _export, "calibrate a run's network and write it as a bundle", tried)
    command.add_argument("run", metavar="RUN", type=Path, help="a run's folder")
    command.add_argument("--out", type=Path, required=True, help="the bundle's folder")

    command = add("evaluate", _evaluate, "score a bundle on new specimens", tried)
    command.add_argument("bundle", metavar="BUNDLE", help="its folder, or a bundled model's name")
    command.add_argument("--record", action="store_true", help="write the figures into its card")
    return parser


def main(typed: Sequence[str] | None = None) -> None:
    typed = sys.argv[1:] if typed is None else typed
    args = _parser().parse_args(typed, Arguments(typed=typed))
    from app.inference.bundle import BundleError
    from app.rigs import RigError

    try:
        args.command(args)
    except (TrainingError, RigError, BundleError, OSError) as error:
        sys.exit(f"fissura-train: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"fissura-train: {error}. Training needs the extra: pip install '.[train]'")
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
