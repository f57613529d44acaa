"""Simulates an ERT rig's readings with the complete electrode model."""

from collections.abc import Sequence

import numpy as np

from app.rigs import ErtRig
from training.damage import Damage
from training.ert.damaged_sheet import DamagedSheet
from training.ert.reduction import Reduction
from training.ert.specimen import draw_specimen
from training.simulator import Simulated


class ErtSimulator:
    # Meshing a specimen costs as much as some tens of samples.
    samples_per_specimen = 128

    def __init__(self, rig: ErtRig) -> None:
        self._rig = rig

    def measure(self, damages: Sequence[Damage], rng: np.random.Generator) -> Simulated:
        """A new specimen's baseline voltages, and each damage's difference voltages."""
        rig = self._rig
        specimen = draw_specimen(rig, rng)
        sheet = DamagedSheet(specimen.model.elements, rig.specimen.region)
        reduction = Reduction(specimen.model, specimen.links_s)
        readings = rig.readings
        intact_v = readings.voltages_v(reduction.intact_ohm)
        differences_v = np.empty((len(damages), *rig.measurement_shape), dtype=np.float32)
        for index, damage in enumerate(damages):
            drift = np.exp(rng.normal(0, rig.electrodes.contact_drift, len(specimen.contact_s)))
            contact_s = specimen.contact_s * drift
            links_s = specimen.model.links_s(specimen.sheet_s, contact_s, sheet.links(damage))
            change_ohm = reduction.transfer_ohm(links_s) - reduction.intact_ohm
            change_v = readings.voltages_v(change_ohm)
            if readings.magnitudes_only:
                change_v = np.abs(intact_v + change_v) - np.abs(intact_v)
            differences_v[index] = change_v
        return Simulated(readings.as_read(intact_v).astype(np.float32), differences_v)
