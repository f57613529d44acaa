"""What a specimen, its sensors and its readings are. SI units, x to the right, y up."""

from app.rigs.ert import ErtRig
from app.rigs.files import Rig, RigError, find_rig, load_rig
from app.rigs.grid import Grid
from app.rigs.wave import WaveRig

__all__ = ["ErtRig", "Grid", "Rig", "RigError", "WaveRig", "find_rig", "load_rig"]
