"""Puts a finished bundle in its place, so that the folder holds a whole one at every instant."""

import shutil
from pathlib import Path

from app.inference.bundle import (
    CARD_FILE,
    EXAMPLE_BASELINE_FILE,
    HASHED_FILES,
    INCOMING_FOLDER,
    NETWORK_FILE,
    REPORT_FILE,
    BundleError,
    files_of,
    read_card,
)
from app.rigs.files import RIG_FILE
from training.errors import TrainingError
from training.files import atomic, flush

_FILES = (*HASHED_FILES, EXAMPLE_BASELINE_FILE, REPORT_FILE, CARD_FILE)


def require_room_for_bundle(out: Path, rig_path: Path) -> None:
    """Refuses a place where the bundle would replace a file of the user's."""
    if out.exists() and not out.is_dir():
        raise TrainingError(f"{out} is a file, and a bundle is a folder")
    there = out / RIG_FILE
    if there.exists() and there.read_bytes() != rig_path.read_bytes():
        raise TrainingError(
            f"{out} holds another {RIG_FILE} than the one that this build began with. Build that "
            "one, or choose another folder with --out"
        )
    if not all((files_of(out) / name).exists() for name in (CARD_FILE, NETWORK_FILE)):
        for name in _FILES:
            if name != RIG_FILE and (out / name).exists():
                raise TrainingError(
                    f"{out / name} is no part of a model, and the new one's {name} would replace "
                    "it: rename or delete it"
                )


def require_room_for_trial(out: Path) -> None:
    try:
        card = read_card(out)
    except BundleError:
        return
    if not card.trial:
        raise TrainingError(
            f"{out} holds a full model, which a trial would replace: choose a folder with --out"
        )


def publish(staged: Path, out: Path) -> None:
    """The folder may hold the user's own files too, so it can't be swapped for another.

    Instead the new bundle appears whole inside it, and is read from there until its files have
    replaced the old ones.
    """
    require_room_for_bundle(out, staged / RIG_FILE)
    incoming = out / INCOMING_FOLDER
    if incoming.exists():
        _move_in(incoming, out)
    with atomic(incoming) as partial:
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for file in staged.glob("[!.]*"):
            flush(shutil.copyfile(file, partial / file.name))
    _move_in(incoming, out)


def _move_in(incoming: Path, out: Path) -> None:
    for name in _FILES:
        if not (incoming / name).exists():
            (out / name).unlink(missing_ok=True)
        elif not (name == RIG_FILE and (out / name).exists()):  # The user may be editing that.
            with atomic(out / name) as partial:
                flush(shutil.copyfile(incoming / name, partial))
    spent = out / f"{INCOMING_FOLDER}.spent"
    shutil.rmtree(spent, ignore_errors=True)
    shutil.rmtree(incoming.rename(spent))
