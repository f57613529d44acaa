"""The commands that come before a build: describe a specimen, look at it, and check it."""

import shlex
import sys
from importlib.resources import files
from pathlib import Path

from training.commands.options import (
    Arguments,
    Commands,
    add_command,
    is_bundled,
    rig_option,
    seed_option,
)
from training.errors import TrainingError

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
# A PNG names the program that made it at its start, which tells ours from a user's photograph.
_PICTURE_MARK, _MARK_BYTES = b"Matplotlib", 256


def add_to(commands: Commands) -> None:
    command = add_command(commands, "new", _new, "start a rig file for your own specimen")
    command.add_argument("method", choices=["ert", "wave"])
    command.add_argument("folder", metavar="DIR", type=Path, help="the model takes its name")

    text = "draw a rig's sensors, damage and sensitivity"
    command = add_command(commands, "show", _show, text, rig_option, seed_option)
    command.add_argument("--out", type=Path, help=".png, .svg or .pdf (default: rig.png beside it)")

    text = "compare a rig with real measurements of the intact specimen"
    command = add_command(commands, "check", _check, text, rig_option)
    command.add_argument(
        "files", metavar="FILE", type=Path, nargs="+", help="voltages or signals, oldest first"
    )


def _new(args: Arguments) -> None:
    from app.rigs.files import RIG_FILE
    from app.shipped import shipped_folder

    folder, name = args.folder, args.folder.resolve().name
    if name.startswith(".") or (shipped_folder("models") / name / RIG_FILE).exists():
        raise TrainingError(
            f"the server offers no model named {name}, which is hidden or a bundled one's: "
            "choose another folder name"
        )
    if folder.exists() and not folder.is_dir():
        raise TrainingError(f"{folder} is a file: name a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (folder / RIG_FILE).open("xb") as file:
            file.write((files("training") / "templates" / f"{args.method}.toml").read_bytes())
    except FileExistsError as error:
        raise TrainingError(f"{folder / RIG_FILE} exists already, and was left as it is") from error
    print(f"Wrote {folder / RIG_FILE}. Make it describe your specimen, and then:")
    for step in ("show {}", "check {} INTACT_MEASUREMENT", "build {}"):
        print(f"  fissura-train {step.format(shlex.quote(str(folder)))}")


def _show(args: Arguments) -> None:
    from app.rigs import find_rig, load_rig

    path = find_rig(args.rig)
    rig = load_rig(path)
    out = args.out or (
        Path(f"{args.rig}.png") if is_bundled(args.rig) else path.with_suffix(".png")
    )
    if out.suffix.lower() not in _PICTURE_SUFFIXES:
        raise TrainingError(f"--out: expected a name in {', '.join(_PICTURE_SUFFIXES)}, got {out}")
    if not args.out and out.exists() and _PICTURE_MARK not in out.read_bytes()[:_MARK_BYTES]:
        raise TrainingError(f"{out} is not a drawing of a rig, and was left as it is: give --out")

    from training.pictures.rig_sheet import rig_sheet
    from training.sensitivity import measure_sensitivity

    title = f"{path.resolve().parent.name}: a measurement is {list(rig.measurement_shape)}"
    out.parent.mkdir(parents=True, exist_ok=True)
    rig_sheet(rig, measure_sensitivity(rig), title, args.seed).savefig(out, dpi=100)
    print(f"{title}, and a map {rig.grid.columns} × {rig.grid.rows} cells. Wrote {out}")


def _check(args: Arguments) -> None:
    from app.rigs import find_rig, load_rig
    from training.check.either import check
    from training.check.printing import as_text
    from training.real.repeats import read_repeats

    rig = load_rig(find_rig(args.rig))
    repeats = read_repeats(rig, args.files)
    report = check(rig, repeats.values)
    print(as_text(report, len(repeats.values)))
    if report.faults or not report.fits:
        sys.exit(1)
