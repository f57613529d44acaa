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


def _rate(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number between 0 and 1, got {text!r}")
    return float(text)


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

    from app.inference.bundle import read_card
    from app.rigs import find_rig, load_rig
    from training.build import Effort, build, work_name

    rig_path, trials = find_rig(args.rig), _trials(args)
    usual = Effort.usual_for(load_rig(rig_path))
    effort = Effort(args.count or usual.count, args.epochs or usual.epochs)
    if not (args.out or Path(args.rig).exists()):
        raise TrainingError(f"{args.rig} is a shipped model: say with --out where to build yours")
    out = args.out or rig_path.parent
    work = args.work or user_cache_path("fissura") / work_name(rig_path, effort, args.seed)
    # The card names all that decides the bundle, without the paths of the user's own folders.
    rig_name, out_name = (p.name if p.is_absolute() else str(p) for p in (Path(args.rig), out))
    command = (
        f"fissura-train build {shlex.quote(rig_name)} --seed {args.seed} "
        f"--count {effort.count} --epochs {effort.epochs} --cases {trials.count} "
        f"--per-specimen {trials.per_specimen} --out {shlex.quote(out_name)}"
    )
    figures = build(rig_path, out, work, effort, trials, jobs=args.jobs, command=command)
    for reference, scores in figures["by_reference"].items():
        print(f"Against the {reference}: Dice {scores['dice']}, accuracy {scores['accuracy']}")
    for found in read_card(out).detectable:
        if not (found.lost_sensors or found.behind_a_crack):
            length = f"{found.length_m} m" if found.length_m else "none, so it never says intact"
            print(f"Detectable length against the {found.reference}: {length}")
    print(f"Wrote {out}. The data set and checkpoints in {work} can be deleted.")


def _reproduce(args: Arguments) -> None:
    from training.papers.ert_study import reproduce_ert
    from training.papers.plans import WavePlan, make_plan
    from training.papers.tables import TABLES_FILE
    from training.papers.wave_study import reproduce_wave

    plan = make_plan(args.study, vars(args), quick=args.quick)
    if isinstance(plan, WavePlan):
        reproduce_wave(plan, args.out)
    else:
        reproduce_ert(plan, args.out)
    print((args.out / TABLES_FILE).read_text(encoding="utf-8"))
    print(f"Wrote these tables, and the figures, in {args.out}")


def _export_paper(args: Arguments) -> None:
    from training.papers.bundles import export_paper

    command = shlex.join(["fissura-train", *args.typed])
    export_paper(args.study, args.network, args.out, _trials(args), args.count, command=command)
    print(f"Wrote {args.out}")


def _add_studies(command: argparse.ArgumentParser, seeded: argparse.ArgumentParser) -> None:
    shared = argparse.ArgumentParser(add_help=False, parents=[seeded])
    option = shared.add_argument
    option("--out", type=Path, required=True, help="the study's folder")
    option("--quick", action="store_true", help="a tiny run of every step, too short to learn")
    option("--samples", type=_whole(16), help="to train on (default: the paper's)")
    option("--validation-samples", type=_whole(16), help="to choose the best epoch with")
    option("--rate", type=_rate, help="Adam's (default: 0.0002 for wave, 0.001 for ert)")
    option("--decay", action="store_true", help="let the rate fall to zero, for a short schedule")
    option("--cases", type=_whole(20), help="of the test set that all models share (default: 2000)")
    studies = command.add_subparsers(dest="study", required=True)

    option = studies.add_parser("wave", parents=[shared], help="Wuttke et al.").add_argument
    option("--epochs", type=_whole(1), help="default: 150")
    option("--best-by", choices=["dsc", "loss"], help="chooses the epoch to keep (default: dsc)")
    option("--points", type=_whole(1), help="rows of tables 2 and 3 to run (default: all 15)")
    option(
        "--continue-epochs",
        type=_whole(1),
        help="start each further row from the first's weights, and train it for so many epochs",
    )
    option("--per-plate", type=_whole(1), help="training samples that share a lattice (default: 1)")

    option = studies.add_parser("ert", parents=[shared], help="Chen et al.").add_argument
    option(
        "--epochs",
        type=_whole(1),
        nargs="+",
        help="the most for all networks, or for each: flexural-ann, flexural-ann-full, shear-ann, "
        "shear-cnn, shear-cnn-segments (default: until 100 bring no better validation loss)",
    )
    option("--cnn-samples", type=_whole(16), help="for the CNNs to train on (default: 5000)")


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

    text = "run a source paper's study, or go on with it"
    command = commands.add_parser("reproduce", help=text, description=text)
    command.set_defaults(command=_reproduce)
    _add_studies(command, seeded)

    command = add("export-paper", _export_paper, "write a study's network as a bundle", tried)
    command.add_argument("study", metavar="STUDY", type=Path, help="a study's folder")
    command.add_argument("network", metavar="NETWORK", help="a name in STUDY/networks")
    command.add_argument("--out", type=Path, required=True, help="the bundle's folder")
    command.add_argument(
        "--count", type=_whole(256), default=6000, help="samples for screening (default: 6000)"
    )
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
