"""The steps of a build, one at a time."""

import json
from pathlib import Path

from training.commands.options import (
    Arguments,
    Commands,
    add_command,
    as_typed,
    is_bundled,
    jobs_option,
    rig_option,
    seed_option,
    trials_of,
    trials_options,
    whole,
    workers_of,
)
from training.errors import TrainingError


def add_to(commands: Commands) -> None:
    text = "write a data set, or finish one"
    command = add_command(
        commands, "simulate", _simulate, text, rig_option, seed_option, jobs_option
    )
    command.add_argument("--count", type=whole(1), required=True, help="samples")
    command.add_argument("--out", type=Path, required=True, help="the data set's folder")
    command.add_argument(
        "--for-training",
        action="store_true",
        help="draw more small damage, and keep only the band of a wave record that networks read",
    )

    text = "train a network on a data set, or go on training it"
    command = add_command(commands, "fit", _fit, text, seed_option)
    command.add_argument("data", metavar="DATA", type=Path, help="a data set's folder")
    command.add_argument("--out", type=Path, required=True, help="the run's folder")
    command.add_argument("--epochs", type=whole(1), default=10, help="default: 10")

    text = "calibrate a run's network and write it as a bundle"
    command = add_command(commands, "export", _export, text, trials_options, jobs_option)
    command.add_argument("run", metavar="RUN", type=Path, help="a run's folder")
    command.add_argument("--out", type=Path, required=True, help="the bundle's folder")

    text = "score a bundle on new specimens, or on your own measurements"
    command = add_command(commands, "evaluate", _evaluate, text, trials_options, jobs_option)
    command.add_argument("bundle", metavar="BUNDLE", help="its folder, or a bundled model's name")
    command.add_argument(
        "--data", metavar="DIR", type=Path, help="your measurements, labelled in DIR/truth.json"
    )
    command.add_argument("--record", action="store_true", help="write the figures into its card")


def _simulate(args: Arguments) -> None:
    from app.rigs import find_rig
    from training.simulate import simulate

    with workers_of(args) as workers:
        simulate(
            find_rig(args.rig),
            args.out,
            count=args.count,
            seed=args.seed,
            workers=workers,
            training=args.for_training,
        )


def _fit(args: Arguments) -> None:
    from training.fit import fit

    history = fit(args.data, args.out, epochs=args.epochs, seed=args.seed)
    print(f"{len(history.validation)} epochs, best validation loss {min(history.validation):.4f}")


def _export(args: Arguments) -> None:
    from training.export import export
    from training.fit import Run

    run = Run.open(args.run)
    with trials_of(args) as trials:
        export(run.trained_network(), run, args.out, trials, command=as_typed(args))
    print(f"Wrote {args.out}")


def _evaluate(args: Arguments) -> None:
    from app.rigs import find_rig
    from training.evaluate import evaluate, evaluate_labelled

    bundle = find_rig(args.bundle).parent
    if args.record and is_bundled(args.bundle):
        raise TrainingError(f"--record: {args.bundle} is a bundled model. Copy its folder first")
    if args.data:
        figures = evaluate_labelled(bundle, args.data, record=args.record)
    else:
        with trials_of(args) as trials:
            figures = evaluate(bundle, trials, record=args.record)
    print(json.dumps(figures, indent=2))
