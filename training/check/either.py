"""Checks a rig of either method."""

from app.arrays import FloatArray
from app.rigs import ErtRig, Rig
from training.check.report import Report


def check(rig: Rig, repeats: FloatArray) -> Report:
    """`repeats` are the intact specimen's voltages or signals, [repeat, ...]."""
    # Imported here because each brings its own compiled kernels.
    if isinstance(rig, ErtRig):
        from training.check.ert import check_ert

        return check_ert(rig, repeats)
    from training.check.wave import check_wave

    return check_wave(rig, repeats)
