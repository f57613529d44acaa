import numpy as np
import pytest
import shapely

from app.rigs import ErtRig, find_rig, load_rig
from training.ert.damaged_sheet import DamagedSheet
from training.ert.electrode_model import ElectrodeModel
from training.ert.elements import make_elements
from training.ert.reduction import Reduction
from training.ert.specimen import draw_mesh
from training.mesh import SIDES

# Concave, with a hole, an electrode on the hole and one round a corner.
BRACKET = {
    "method": "ert",
    "specimen": {
        "polygon_m": [(0, 0), (1, 0), (1, 0.4), (0.5, 0.5), (0.4, 1), (0, 1)],
        "holes": [{"centre_m": (0.25, 0.25), "radius_m": 0.1}],
    },
    "material": {"sheet_conductance_s": (1, 2), "correlation_length_m": 0.3},
    "electrodes": {
        "positions_m": [
            *[(0, 0), (0.6, 0), (1, 0.2), (0.2, 1), (0, 0.6), (0.35, 0.25)],
            *[(0.45, 0.75), (0, 0.3)],
        ],
        "width_m": 0.08,
    },
    "readings": {
        "injections": [(1, 4), (6, 2), (3, 5), (7, 8)],
        "current_a": (0.001, 0.002, 0.003, 0.001),
        "pairs": [(1, 2), (3, 2), (4, 6), (5, 1), (8, 3)],
    },
    "damage": {"cracks": {"count": (1, 3), "length_m": (0.1, 0.5), "width_m": (0, 0.05)}},
    "map": {"cells": (20, 20)},
}


# Uniform, with 16 electrodes and the usual 208 readings.
DISC = {
    "method": "ert",
    "specimen": {"radius_m": 1},
    "material": {"sheet_conductance_s": 1},
    "electrodes": {"around_edge": 16, "width_m": 0.06},
    "readings": {
        "injections": "adjacent",
        "pairs": "adjacent",
        "include_driven": False,
        "current_a": 1,
    },
    "damage": {"areas": {"diameter_m": (0.2, 0.6)}},
    "simulation": {"nodes": 1000},
}


@pytest.fixture(scope="session")
def make_rig():
    """A bundled rig, the bracket or the disc, with some keys of some tables replaced."""

    def make(name, **changes):
        tables = {"bracket": BRACKET, "disc": DISC}.get(name)
        tables = tables or load_rig(find_rig(name)).model_dump(exclude_unset=True)
        changed = {table: tables.get(table, {}) | keys for table, keys in changes.items()}
        return ErtRig.model_validate(tables | changed)

    return make


class Square:
    """A unit sheet of 1 S about the origin, with two electrodes that each cover a whole side."""

    region = shapely.box(-0.5, -0.5, 0.5, 0.5)

    def __init__(self, nodes, kind, seed=0, sides=((-0.5, 0), (0.5, 0)), contact_s=1e6, hole=None):
        if hole:
            self.region -= hole
        mesh = draw_mesh(self.region, nodes, np.empty((0, 2)), np.random.default_rng(seed))
        triangle, side = mesh.boundary_sides.T
        middles_m = mesh.nodes_m[mesh.triangles[triangle[:, None], SIDES[side]]].mean(axis=1)
        edge, electrode = np.nonzero(np.isclose(middles_m @ np.transpose(sides), 0.25))
        covered = np.column_stack([mesh.boundary_sides[edge], electrode])
        self.model = ElectrodeModel(make_elements(mesh, kind), covered)
        self.sheet = DamagedSheet(self.model.elements, self.region)
        self._intact = np.ones(len(mesh.triangles)), np.full(2, contact_s)
        self._reduction = Reduction(self.model, self.model.links_s(*self._intact))
        self.intact_ohm = self._reduction.intact_ohm[0, 0]

    def links_s(self, damage):
        return self.model.links_s(*self._intact, self.sheet.links(damage))

    def added_ohm(self, damage):
        return self._reduction.transfer_ohm(self.links_s(damage))[0, 0] - self.intact_ohm


@pytest.fixture(scope="session")
def make_square():
    return Square


@pytest.fixture(scope="session", params=[(5000, "linear"), (1250, "quadratic")], ids=lambda p: p[1])
def squares(request):
    """Four meshes of about 5,000 nodes, 0.0153 m apart, with the current along x."""
    return [Square(*request.param, seed) for seed in range(4)]
