"""What happens to an ERT rig between baseline and measurement that is not damage."""

import numpy as np

from app.arrays import BoolArray, FloatArray
from app.rigs import ErtRig

# Temperature moves conductance by ±10%; a little more keeps that clear of the training's edge.
MOST_CONDUCTANCE_CHANGE = 0.12
# Each contact's resistance drifts by up to this share of the rig's highest.
MOST_CONTACT_CHANGE = 0.3


def contact_terms_v(rig: ErtRig) -> FloatArray:
    """What one more sheet resistance in each electrode's contact adds: [electrode, reading]."""
    sheet_ohm = 1 / np.mean(rig.material.sheet_conductance_s)
    terms = rig.readings.contact_signs * rig.readings.currents_a * sheet_ohm
    return np.asarray(terms, dtype=np.float32)


class Drift:
    def __init__(self, rig: ErtRig) -> None:
        self._contacts_v = contact_terms_v(rig) * rig.electrodes.contact_resistance_sheets[1]

    def apply(
        self, delta_v: FloatArray, baseline_v: FloatArray, rng: np.random.Generator
    ) -> FloatArray:
        """[batch, reading] differences after a change of temperature, of contacts, or of both."""
        batch, electrodes = len(delta_v), len(self._contacts_v)
        warming, shifting = (
            rng.uniform(size=(2, batch, 1)) ** 2
            * rng.permuted(np.tile([[1], [1], [0]], batch), axis=0)[:2, :, None]
        )
        gain = 1 / (1 + MOST_CONDUCTANCE_CHANGE * warming * rng.choice([-1, 1], (batch, 1)))
        moves = rng.uniform(-1, 1, (batch, electrodes)) * MOST_CONTACT_CHANGE * shifting
        moves *= rng.random((batch, electrodes)) < rng.uniform(0.05, 1.5, (batch, 1))
        # Contacts needn't follow the sheet's temperature.
        moves += (1 - gain) * rng.uniform(0, 1, (batch, 1)) * rng.uniform(0, 1, moves.shape)
        change = (gain - 1).astype(np.float32) * (baseline_v + delta_v)
        return np.asarray(delta_v + change + moves.astype(np.float32) @ self._contacts_v)


def lose_electrodes(rig: ErtRig, count: int, rng: np.random.Generator) -> BoolArray:
    """Which electrodes are alive after losing so many: any, or a run of neighbours."""
    total = len(rig.sensors_m)
    lost = rng.choice(total, count, replace=False)
    if count and rng.random() < 0.3:
        lost = (lost[0] + np.arange(count)) % total
    return ~np.isin(np.arange(total), lost)
