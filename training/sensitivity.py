"""How plainly a small flaw shows in a rig's measurements, at each place on the specimen."""

from dataclasses import dataclass

import numpy as np
import shapely

from app.arrays import FloatArray
from app.rigs import ErtRig, Rig, WaveRig
from training.damage import Area, Crack, Damage, flaw_kinds, largest_size_m
from training.noise import with_noise
from training.simulator import simulator_for

# So many places take a few seconds.
_PLACES = {"ert": 500, "wave": 120}
_SIZE_SHARE = 0.3


@dataclass(frozen=True)
class Sensitivity:
    flaw: str
    """What was tried, in words."""
    places_m: FloatArray
    """Shape [place, (x, y)]."""
    signal_to_noise: FloatArray
    """The norm of the flaw's change to the measurement, over one value's noise. Shape [place]."""
    baseline: FloatArray
    """The intact specimen's measurement."""


def measure_sensitivity(rig: Rig) -> Sensitivity:
    """On one specimen, and so from one source where a measurement doesn't have them all."""
    region = rig.specimen.region
    size_m = min(_SIZE_SHARE * largest_size_m(rig), region.area / region.length)
    places_m = _places_m(region.buffer(-0.55 * size_m), _PLACES[rig.method])
    probes = [_probe(rig, place_m, size_m) for place_m in places_m]
    if isinstance(rig, ErtRig):
        steady = rig.electrodes.model_copy(update={"contact_drift": 0.0})
        rig = rig.model_copy(update={"electrodes": steady})
    simulator, norms = simulator_for(rig), []
    for start in range(0, len(probes), simulator.samples_per_specimen):
        some = probes[start : start + simulator.samples_per_specimen]
        simulated = simulator.measure(some, np.random.default_rng(0))
        intact = simulated.baseline * isinstance(rig, WaveRig)  # ERT's are differences already.
        norms += [_norm(rig, measurement - intact) for measurement in simulated.measurements]
    noise = with_noise(rig, intact, simulated.baseline, np.random.default_rng(0)) - intact
    noise_rms = _norm(rig, noise) / _norm(rig, np.ones_like(noise))
    kind = "crossed cracks" if rig.damage.cracks else "a " + flaw_kinds(rig)[0].replace("_", " ")
    has_others = isinstance(rig, WaveRig) and len(rig.sources) > rig.shots
    return Sensitivity(
        f"{kind} of {1e3 * size_m:.3g} mm" + ", from one source" * has_others,
        places_m,
        np.array(norms) / (noise_rms or 1e-6 * np.abs(simulated.baseline).max()),
        simulated.baseline,
    )


def _norm(rig: Rig, values: FloatArray) -> float:
    used = values[rig.usable] if isinstance(rig, WaveRig) else values
    return float(np.linalg.norm(used.astype(np.float64)))


def _places_m(room: shapely.Polygon | shapely.MultiPolygon, count: int) -> FloatArray:
    """About so many, on a square grid."""
    low, high = np.reshape(room.bounds, (2, 2))
    columns, rows = np.maximum((high - low) // np.sqrt(room.area / count), 2).astype(int)
    x, y = np.meshgrid(np.linspace(low[0], high[0], columns), np.linspace(low[1], high[1], rows))
    inside = shapely.intersects_xy(room, x, y)
    return np.column_stack([x[inside], y[inside]])


def _probe(rig: Rig, place_m: FloatArray, size_m: float) -> Damage:
    """Cracks are crossed, since one alone hides from whatever runs along it."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle_m = place_m + size_m / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    kind = flaw_kinds(rig)[0]
    if kind == "crack":
        return Damage((Crack(circle_m[[1, 9]]), Crack(circle_m[[5, 13]])))
    assert rig.damage.areas
    ratio = 0.0 if kind == "void" else rig.damage.areas.wet_conductance_ratio[0]
    return Damage(areas=(Area(kind, circle_m, ratio),))
