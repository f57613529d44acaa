"""An ERT rig's specimens: a mesh with its electrodes, a conductance and contacts."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import ndtr

from app.arrays import FloatArray, IntArray
from app.rigs import ErtRig, RigError
from app.rigs.ert import Sheet
from training.ert.electrode_model import ElectrodeModel
from training.ert.elements import make_elements
from training.mesh import (
    SIDES,
    Mesh,
    clear_of_edge,
    locate_on_edge,
    points_along,
    rings_of,
    sample_outline,
    triangulate,
)

# In spacings. More jitter makes poorer triangles; less leaves rows that a crack could follow.
_JITTER = 0.15
_CLEARANCE = 0.55
_FIELD_WAVES = 32


@dataclass(frozen=True)
class ErtSpecimen:
    model: ElectrodeModel
    sheet_s: FloatArray
    """Shape [element]: the sheet conductance."""
    contact_s: FloatArray
    """Shape [electrode]: the conductance of each whole contact."""

    @property
    def links_s(self) -> FloatArray:
        """Shape [link], intact."""
        return self.model.links_s(self.sheet_s, self.contact_s)


def draw_specimen(rig: ErtRig, rng: np.random.Generator) -> ErtSpecimen:
    """A specimen from the rig's ranges, on a mesh of its own."""
    model = _model(rig, rng.normal(0, rig.electrodes.position_error_m, len(rig.sensors_m)), rng)
    sheet_s = _draw_sheet_s(rig.material, model.elements.mesh.centroids_m, rng)
    lowest, highest = np.log(rig.electrodes.contact_resistance_sheets)
    contact_sheets = np.exp(rng.uniform(lowest, highest, size=model.electrode_count))
    return ErtSpecimen(model, sheet_s, sheet_s.mean() / contact_sheets)


def nominal_specimen(rig: ErtRig) -> ErtSpecimen:
    """The specimen in the middle of the rig's ranges, always on the same mesh."""
    model = _model(rig, np.zeros(len(rig.sensors_m)), np.random.default_rng(0))
    sheet_s = np.mean(rig.material.sheet_conductance_s)
    contact_sheets = np.sqrt(np.prod(rig.electrodes.contact_resistance_sheets))
    return ErtSpecimen(
        model,
        np.full(len(model.elements.links), sheet_s),
        np.full(model.electrode_count, sheet_s / contact_sheets),
    )


def _model(rig: ErtRig, error_m: FloatArray, rng: np.random.Generator) -> ElectrodeModel:
    """A new mesh, with each electrode moved along the edge by its error."""
    region, width_m = rig.specimen.region, rig.electrodes.width_m
    rings = rings_of(region)
    ring_of, along_m = locate_on_edge(region, rig.sensors_m)
    gaps_m = _apart_m(region, (ring_of, along_m), (ring_of, along_m)) - width_m
    np.fill_diagonal(gaps_m, np.inf)
    # Neighbours that both move as far as they may still leave a tenth of their gap.
    room_m = 0.45 * gaps_m.min(axis=0)
    along_m = along_m + error_m.clip(-room_m, room_m)

    # The current crowds at an electrode's ends, so even the narrowest gets two edges.
    marks_m = along_m[:, None] + np.array([-0.5, 0, 0.5]) * width_m
    required_m = [points_along(ring, marks_m[ring_of == i].ravel()) for i, ring in enumerate(rings)]
    mesh = draw_mesh(region, rig.simulation.nodes, np.vstack(required_m), rng)

    triangle, side = mesh.boundary_sides.T
    middles_m = mesh.nodes_m[mesh.triangles[triangle[:, None], SIDES[side]]].mean(axis=1)
    apart_m = _apart_m(region, locate_on_edge(region, middles_m), (ring_of, along_m))
    edge, electrode = np.nonzero(apart_m < width_m / 2)
    if len(np.unique(electrode)) < len(along_m):
        raise RigError("electrodes.width_m: too narrow to mesh; widen it or raise simulation.nodes")
    covered = np.column_stack([mesh.boundary_sides[edge], electrode])
    return ElectrodeModel(make_elements(mesh, rig.simulation.elements), covered)


def _apart_m(
    region: shapely.Polygon, rows: tuple[IntArray, FloatArray], columns: tuple[IntArray, FloatArray]
) -> FloatArray:
    """Distances along the edge between places from `locate_on_edge`; infinite between rings."""
    length_m = shapely.length(rings_of(region))[columns[0]]
    ahead_m = (rows[1][:, None] - columns[1]) % length_m
    return np.where(rows[0][:, None] == columns[0], np.minimum(ahead_m, length_m - ahead_m), np.inf)


def draw_mesh(
    region: shapely.Polygon, nodes: int, required_m: FloatArray, rng: np.random.Generator
) -> Mesh:
    """About this many nodes, on a triangular lattice that is turned, shifted and jittered."""
    row_height = np.sqrt(3) / 2
    # nodes = (area − length × clearance) / a node's area + length / spacing, solved for spacing
    edge_m = region.length * (1 - _CLEARANCE / row_height)
    spacing_m = (edge_m + np.sqrt(edge_m**2 + 4 * nodes * region.area / row_height)) / (2 * nodes)

    turn = np.exp(1j * rng.uniform(0, 2 * np.pi))
    corners = shapely.get_coordinates(region) @ (1, 1j) / (spacing_m * turn)
    columns = np.arange(corners.real.min() - 2, corners.real.max() + 1) + rng.random()
    rows = np.arange(corners.imag.min() - 1, corners.imag.max() + 1, row_height) + rng.random()
    lattice = (columns + (1j * rows + np.arange(len(rows)) % 2 / 2)[:, None]).ravel()
    jitter_x, jitter_y = rng.uniform(-_JITTER, _JITTER, (2, len(lattice)))
    points = (lattice + jitter_x + 1j * jitter_y) * spacing_m * turn

    points_m = np.column_stack([points.real, points.imag])
    inner_m = clear_of_edge(region, points_m, _CLEARANCE * spacing_m)
    return triangulate(region, np.vstack([sample_outline(region, spacing_m, required_m), inner_m]))


def _draw_sheet_s(sheet: Sheet, points_m: FloatArray, rng: np.random.Generator) -> FloatArray:
    """At each point, uniform over the range.

    A varying sheet is a Gaussian field of correlation exp(−r² / 2 l²), made of random plane
    waves and mapped onto the range.
    """
    lowest_s, highest_s = sheet.sheet_conductance_s
    if sheet.correlation_length_m is None:
        return np.full(len(points_m), rng.uniform(lowest_s, highest_s))
    x, y = ((points_m - points_m.mean(axis=0)) / sheet.correlation_length_m).T.astype(np.float32)
    along_x, along_y = rng.standard_normal((2, _FIELD_WAVES, 1), dtype=np.float32)
    phase = 2 * np.pi * rng.random((_FIELD_WAVES, 1), dtype=np.float32)
    field = np.cos(along_x * x + along_y * y + phase).sum(axis=0) * np.sqrt(2 / _FIELD_WAVES)
    return np.asarray(lowest_s + (highest_s - lowest_s) * ndtr(field), dtype=float)
