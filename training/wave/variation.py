"""How one plate's band-limited signals differ between instruments, and between solvers.

Signals are [..., receiver, component, time].
"""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from app.arrays import BoolArray, FloatArray, IntArray
from app.inference.wave.band import Band
from app.rigs import WaveRig

MOST_DELAY_SAMPLES = 1.5
# At 60% of Nyquist a lattice's shear waves run 3% slow, and a real plate's don't.
_DISPERSION = (-0.01, 0.035)
_NOISE_ROWS = 50_000


def distortion(band: Band, times: int, rng: np.random.Generator) -> FloatArray:
    """A random [time, time] matrix: a late trigger, another dispersion and frequency response."""
    length = 3 * times
    omega = 2 * np.pi * np.fft.rfftfreq(length)
    share = omega / (0.6 * np.pi)
    start = len(band.taps) / 2 - 1  # Where the filter's delay puts t = 0.
    # Reading the spectrum a little lower brings that frequency's arrivals earlier, in proportion.
    warped = omega * (1 - rng.uniform(*_DISPERSION) * share**2)
    spectra = np.exp(-1j * np.outer(np.arange(times) - start, warped))
    response = np.exp(
        rng.normal(0, 0.15) * share + rng.normal(0, 0.2) * np.minimum(share, 1.3) ** 2
    )
    delay = start + MOST_DELAY_SAMPLES * rng.uniform(-1, 1) ** 3
    matrix = np.fft.irfft(spectra * response * np.exp(-1j * omega * delay), length)[:, :times]
    decay = np.exp(-(rng.uniform(0, 1) ** 2) * 0.4 * np.arange(times) / times)
    return np.asarray(matrix * decay, dtype=np.float32)


def receiver_gains(shape: tuple[int, int], most: float, rng: np.random.Generator) -> FloatArray:
    """[batch, receiver, 1, 1] factors near 1, whose spread is up to `most` in each record."""
    spread = most * rng.uniform(size=(shape[0], 1)) ** 2
    return (1 + spread * rng.normal(size=shape)).astype(np.float32)[..., None, None]


def lose_receivers(rig: WaveRig, count: int, rng: np.random.Generator) -> BoolArray:
    """Which receivers are alive after losing so many: any, or neighbours."""
    total = len(rig.sensors_m)
    order = rng.permutation(total)
    if rng.random() < 0.2:
        order = np.argsort(np.linalg.norm(rig.sensors_m - rig.sensors_m[order[0]], axis=1))
    return ~np.isin(np.arange(total), order[:count])


class BandNoise:
    """The rig's noise on a record of unit rms, as it comes through the band."""

    def __init__(self, rig: WaveRig, band: Band) -> None:
        samples = rig.record.samples
        response = band.reduce(np.eye(samples, dtype=np.float32)[..., None])[:, 0]
        variance, axes = np.linalg.eigh(response.T.astype(np.float64) @ response)
        white = np.random.default_rng(0).normal(size=(_NOISE_ROWS, len(axes)))
        coloured = white * np.sqrt(variance.clip(0)) @ axes.T
        self._rows = (rig.noise.share_of_rms * coloured).astype(np.float32)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
        return np.take(self._rows, rng.integers(_NOISE_ROWS, size=shape[:-1]), axis=0)


@dataclass(frozen=True)
class Mirror:
    """The left-right reflection of a rig that is its own mirror image."""

    receivers: IntArray
    signs: FloatArray

    @classmethod
    def of(cls, rig: WaveRig) -> "Mirror | None":
        left, _, right, _ = rig.specimen.region.bounds
        tolerance_m = rig.specimen.edge_tolerance_m

        def reflect(points_m: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.asarray(points_m * (-1, 1) + (left + right, 0))

        def is_symmetric(shape: BaseGeometry) -> bool:
            image = shapely.transform(shape, reflect)
            return shape.is_empty or shape.hausdorff_distance(image) <= tolerance_m

        arrows = [
            [
                s.position_m,
                s.position_m + 10 * tolerance_m * np.divide(s.direction, np.hypot(*s.direction)),
            ]
            for s in rig.sources
        ]
        cracks = rig.damage.cracks
        shapes = [
            rig.specimen.region.boundary,
            shapely.MultiLineString(rig.edges.clamped_m),
            shapely.MultiLineString(np.array(arrows).tolist()),
            shapely.MultiPoint(rig.sensors_m),
            shapely.MultiPoint((cracks and cracks.start_box_m) or []).envelope,
        ]
        low, high = cracks.heading_deg if cracks else (0, 360)
        if not (
            all(map(is_symmetric, shapes)) and (high - low >= 360 or (low + high) % 360 == 180)
        ):
            return None
        signs = [[-1 if component == "x" else 1] for component in rig.receivers.components]
        _, receivers = KDTree(rig.sensors_m).query(reflect(rig.sensors_m.astype(np.float64)))
        return cls(np.asarray(receivers), np.array(signs, np.float32))

    def __call__(self, signals: FloatArray) -> FloatArray:
        return np.asarray(signals[..., self.receivers, :, :] * self.signs)
