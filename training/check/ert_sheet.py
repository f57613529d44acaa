"""Fits a sheet's conductance and its contacts to real voltages, with the full simulator."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from app.arrays import BoolArray, FloatArray
from app.rigs import ErtRig
from training.ert.reduction import Reduction
from training.ert.specimen import nominal_specimen

CONTACT_LIMITS_SHEETS = (1e-3, 1e3)
# A sheet that isn't uniform is a sum of about so many Gaussian bumps in its logarithm.
_BUMPS = 25
# Weights, against a reading's relative miss, on the logarithm of a contact and of a bump.
_CONTACT_PRIOR, _BUMP_PRIOR = 0.003, 0.05
# Relative misses beyond this count by their size, not its square.
_ROBUST_MISS = 0.1


@dataclass(frozen=True)
class FittedSheet:
    sheet_s: FloatArray
    """Shape [element], without the rig's zones."""
    contact_sheets: FloatArray
    """Shape [electrode]: each contact's resistance over the sheet resistance."""
    voltages_v: FloatArray
    """Shape [reading]."""


@dataclass(frozen=True)
class Observed:
    read: Callable[[FloatArray], FloatArray]
    """From transfer resistances to the readings, as the instrument is wired."""
    measured_v: FloatArray
    floor_v: FloatArray
    """Shape [reading]: a smaller reading's miss is taken relative to this."""
    used: BoolArray
    telling: BoolArray
    """Shape [electrode]: whether any used reading holds the drop across its contact."""


class SheetFit:
    def __init__(self, rig: ErtRig) -> None:
        self._specimen = specimen = nominal_specimen(rig)
        self._reduction = Reduction(specimen.model, specimen.links_s)
        self._nominal_s = float(np.mean(rig.material.sheet_conductance_s))
        self.bump_m = float(np.sqrt(rig.specimen.region.area / _BUMPS))
        """The bumps' spacing."""
        self._bumps = _bumps(specimen.model.elements.mesh.centroids_m, self.bump_m)

    @property
    def nominal_ohm(self) -> FloatArray:
        """The transfer resistances in the middle of the rig's ranges."""
        return self._reduction.intact_ohm

    def fit(self, observed: Observed, *, uniform: bool) -> FittedSheet:
        """The unknowns are logarithms over the nominal: conductance, contacts, then any bumps."""
        used, contacts = observed.used, int(observed.telling.sum())
        measured_v = observed.measured_v[used]
        scale_v = np.abs(measured_v) + observed.floor_v[used]
        priors = np.repeat([0, _CONTACT_PRIOR, _BUMP_PRIOR], [1, contacts, len(self._bumps)])
        priors = priors[: 1 + contacts] if uniform else priors
        rough, rough_contacts = self._rough(observed, scale_v)

        def misses(unknowns: FloatArray) -> FloatArray:
            sheet = self._sheet(observed, rough, unknowns)
            return np.append((sheet.voltages_v[used] - measured_v) / scale_v, priors * unknowns)

        bounds = np.tile([[-10.0], [10.0]], len(priors))
        nominal_sheets = self._nominal_s / self._specimen.contact_s[0]
        limits = np.log(np.divide(CONTACT_LIMITS_SHEETS, nominal_sheets))
        bounds[:, 1 : 1 + contacts] = limits[:, None]
        start = np.zeros(len(priors))
        start[1 : 1 + contacts] = np.log(rough_contacts / nominal_sheets)
        best = least_squares(
            misses,
            start,
            bounds=(bounds[0], bounds[1]),
            loss="soft_l1",
            f_scale=_ROBUST_MISS,
            ftol=1e-3,
            max_nfev=20,
        )
        # The robust fit gives the shape. The level is then the one of the least rms misfit.
        shaped_v = self._sheet(observed, rough, best.x).voltages_v[used]
        gain = abs(shaped_v @ measured_v) / (shaped_v @ shaped_v)
        return self._sheet(observed, rough - float(np.log(gain or 1)), best.x)

    def _rough(self, observed: Observed, scale_v: FloatArray) -> tuple[float, FloatArray]:
        """The conductance's logarithm over the nominal, and the telling contacts in sheets.

        Readings are all but linear in the contacts, which may be decades from the nominal.
        """
        used, measured_v = observed.used, observed.measured_v[observed.used]
        nominal_v = observed.read(self.nominal_ohm)[used]
        terms_v = [
            observed.read(self.nominal_ohm + np.diag(one) / self._nominal_s)[used] - nominal_v
            for one in np.eye(len(observed.telling))[observed.telling]
        ]
        terms = np.column_stack([nominal_v, *terms_v]) / scale_v[:, None]
        fitted = np.linalg.lstsq(terms, measured_v / scale_v)[0]
        # Where nothing fits, that gain may be of either sign and any size.
        gain = max(fitted[0], 1e-3 * np.median(np.abs(measured_v)) / np.median(np.abs(nominal_v)))
        contacts = self._nominal_s / self._specimen.contact_s[0] + fitted[1:] / gain
        lowest, highest = CONTACT_LIMITS_SHEETS
        return -np.log(gain), contacts.clip(10 * lowest, highest / 2)

    def _sheet(self, observed: Observed, rough: float, unknowns: FloatArray) -> FittedSheet:
        specimen, telling = self._specimen, observed.telling
        (level,), contacts, heights = np.split(unknowns, [1, 1 + telling.sum()])
        contact_s = specimen.contact_s.copy()
        contact_s[telling] *= np.exp(-contacts)
        shape = np.exp(heights @ self._bumps[: len(heights)])
        links_s = specimen.model.links_s(specimen.sheet_s * shape, contact_s)
        scale = np.exp(rough + level)
        voltages_v = observed.read(self._reduction.transfer_ohm(links_s)) / scale
        return FittedSheet(self._nominal_s * scale * shape, self._nominal_s / contact_s, voltages_v)


def _bumps(points_m: FloatArray, spacing_m: float) -> FloatArray:
    """Shape [bump, point], each of mean 0: one for each square of this side that holds a point."""
    squares = np.floor((points_m - points_m.min(axis=0)) / spacing_m)
    _, square = np.unique(squares, axis=0, return_inverse=True)
    points = points_m @ (1, 1j)
    centres = np.array([points[square == index].mean() for index in range(square.max() + 1)])
    bumps = np.exp(-((np.abs(points - centres[:, None]) / spacing_m) ** 2))
    return np.asarray(bumps - bumps.mean(axis=1, keepdims=True))
