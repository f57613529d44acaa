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
from training.ert.pads import Pads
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
# Neighbours that both move by this share of their gap still leave a tenth of it.
_MOST_STRAY = 0.45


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
    model = _model(rig, rig.electrodes.position_error_m, rng)
    sheet_s = _draw_sheet_s(rig.material, model.elements.mesh.centroids_m, rng)
    lowest, highest = np.log(rig.electrodes.contact_resistance_sheets)
    contact_sheets = np.exp(rng.uniform(lowest, highest, size=model.electrode_count))
    return ErtSpecimen(model, sheet_s * _zoning(rig, model), sheet_s.mean() / contact_sheets)


def nominal_specimen(rig: ErtRig) -> ErtSpecimen:
    """The specimen in the middle of the rig's ranges, always on the same mesh."""
    model = _model(rig, None, np.random.default_rng(0))
    sheet_s = np.mean(rig.material.sheet_conductance_s)
    contact_sheets = np.sqrt(np.prod(rig.electrodes.contact_resistance_sheets))
    return ErtSpecimen(
        model,
        sheet_s * _zoning(rig, model),
        np.full(model.electrode_count, sheet_s / contact_sheets),
    )


def _zoning(rig: ErtRig, model: ElectrodeModel) -> FloatArray:
    """Shape [element]: the conductance ratio of the zone that holds its centre, or 1."""
    centroids_m = model.elements.mesh.centroids_m
    ratios = np.ones(len(centroids_m))
    for zone in rig.material.zones:
        ratios[shapely.contains_xy(zone.outline, *centroids_m.T)] = zone.conductance_ratio
    return ratios


def _model(rig: ErtRig, error_m: float | None, rng: np.random.Generator) -> ElectrodeModel:
    """A new mesh, with the electrodes' places drawn with this standard deviation, if any."""
    region, width_m = rig.specimen.region, rig.electrodes.width_m
    on_edge, inside = np.flatnonzero(rig.on_edge), np.flatnonzero(~rig.on_edge)
    errors_m = np.zeros(len(on_edge) + 2 * len(inside))
    if error_m is not None:
        errors_m = rng.normal(0, error_m, len(errors_m))
    ring_of, along_m = _edge_places(rig, errors_m[: len(on_edge)])
    pads = _pads(rig, errors_m[len(on_edge) :].reshape(-1, 2)) if len(inside) else None

    # The current crowds at an electrode's ends, so even the narrowest gets two edges.
    marks_m = along_m[:, None] + np.array([-0.5, 0, 0.5]) * width_m
    rings = enumerate(rings_of(region))
    required_m = np.vstack([points_along(ring, marks_m[ring_of == i].ravel()) for i, ring in rings])
    try:
        mesh = draw_mesh(region, rig.mesh_nodes, required_m, rng, pads)
    except ValueError as error:
        raise RigError(f"specimen: {error}") from error

    triangle, side = mesh.boundary_sides.T
    middles_m = mesh.nodes_m[mesh.triangles[triangle[:, None], SIDES[side]]].mean(axis=1)
    apart_m = _apart_m(region, locate_on_edge(region, middles_m), (ring_of, along_m))
    edge, electrode = np.nonzero(apart_m < width_m / 2)
    if len(np.unique(electrode)) < len(along_m):
        raise RigError("electrodes.width_m: too narrow to mesh; widen it or raise simulation.nodes")
    covered = np.column_stack([mesh.boundary_sides[edge], on_edge[electrode]])
    element, pad = pads.covered(mesh).T if pads else np.empty((2, 0), dtype=np.int64)
    padded = np.column_stack([element, inside[pad]])
    return ElectrodeModel(make_elements(mesh, rig.simulation.elements), covered, padded)


def _edge_places(rig: ErtRig, errors_m: FloatArray) -> tuple[IntArray, FloatArray]:
    """As `locate_on_edge`, for the electrodes on the edge, each moved along it by its error."""
    region = rig.specimen.region
    ring_of, along_m = locate_on_edge(region, rig.sensors_m[rig.on_edge])
    gaps_m = _apart_m(region, (ring_of, along_m), (ring_of, along_m)) - rig.electrodes.width_m
    np.fill_diagonal(gaps_m, np.inf)
    room_m = _MOST_STRAY * gaps_m.min(axis=0, initial=np.inf)
    return ring_of, along_m + errors_m.clip(-room_m, room_m)


def _pads(rig: ErtRig, errors_m: FloatArray) -> Pads:
    """The electrodes inside, each moved by its error in x and y, short of others and the edge."""
    centres_m, width_m = rig.sensors_m[~rig.on_edge], rig.electrodes.width_m
    gaps_m = np.sort(np.linalg.norm(centres_m[:, None] - rig.sensors_m, axis=-1))[:, 1] - width_m
    to_edge_m = shapely.distance(rig.specimen.region.boundary, shapely.points(centres_m))
    room_m = _MOST_STRAY / np.sqrt(2) * np.minimum(gaps_m, to_edge_m)[:, None]
    return Pads(centres_m + errors_m.clip(-room_m, room_m), width_m / 2)


def _apart_m(
    region: shapely.Polygon, rows: tuple[IntArray, FloatArray], columns: tuple[IntArray, FloatArray]
) -> FloatArray:
    """Distances along the edge between places from `locate_on_edge`; infinite between rings."""
    length_m = shapely.length(rings_of(region))[columns[0]]
    ahead_m = (rows[1][:, None] - columns[1]) % length_m
    return np.where(rows[0][:, None] == columns[0], np.minimum(ahead_m, length_m - ahead_m), np.inf)


def draw_mesh(
    region: shapely.Polygon,
    nodes: int,
    required_m: FloatArray,
    rng: np.random.Generator,
    pads: Pads | None = None,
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
    if pads:
        inner_m = pads.refine(region, inner_m, spacing_m)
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
