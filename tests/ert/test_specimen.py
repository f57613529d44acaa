import numpy as np
import pytest

from app.rigs import RigError
from training.ert.specimen import draw_specimen


def electrodes_of(specimen):
    """Each electrode's width, and the mean of its points."""
    element, side, electrode = specimen.model.covered.T
    elements = specimen.model.elements
    ends_m = elements.nodes_m[elements.nodes[element[:, None], elements.shape.sides[side, :2]]]
    length_m = np.linalg.norm(ends_m[:, 0] - ends_m[:, 1], axis=1)
    width_m = np.bincount(electrode, length_m)
    moments = [np.bincount(electrode, length_m * middle_m) for middle_m in ends_m.mean(axis=1).T]
    return width_m, np.transpose(moments / width_m)


@pytest.mark.parametrize("name", ["bracket", "ert-shear", "ert-flexural", "ert-tank"])
def test_a_specimen_keeps_to_its_rig(make_rig, name):
    rig = make_rig(name)
    specimen = draw_specimen(rig, np.random.default_rng(0))
    # The count follows from the area, but for the rounding on each stretch of edge.
    assert len(specimen.model.elements.nodes_m) == pytest.approx(rig.mesh_nodes, rel=0.02)
    # Chords of a curved edge fall short of it by under 0.2%.
    assert electrodes_of(specimen)[0] == pytest.approx(rig.electrodes.width_m, rel=2e-3)
    for values, (lowest, highest) in (
        (specimen.sheet_s, rig.material.sheet_conductance_s),
        (specimen.sheet_s.mean() / specimen.contact_s, rig.electrodes.contact_resistance_sheets),
    ):
        assert lowest <= values.min() <= values.max() <= highest
    assert (np.ptp(specimen.sheet_s) > 0) == (rig.material.correlation_length_m is not None)


def test_the_field_has_its_correlation_length(make_rig):
    rig, rng = make_rig("ert-flexural", simulation={"nodes": 300}), np.random.default_rng(0)
    values_s = []
    for _ in range(150):
        specimen = draw_specimen(rig, rng)
        offsets_m = specimen.model.elements.mesh.centroids_m[:, None] - [(0.07, 0.02), (0.11, 0.02)]
        values_s.append(specimen.sheet_s[np.linalg.norm(offsets_m, axis=-1).argmin(axis=0)])
    # Three standard errors of a correlation of 0.6 from 150 pairs.
    assert np.corrcoef(np.transpose(values_s))[0, 1] == pytest.approx(np.exp(-0.5), abs=0.16)


def test_electrodes_stray_by_the_position_error(make_rig):
    rig, rng = make_rig("ert-tank", simulation={"nodes": 300}), np.random.default_rng(0)
    strays_m = [electrodes_of(draw_specimen(rig, rng))[1] - rig.sensors_m for _ in range(10)]
    rms_m = np.sqrt(np.mean(np.sum(np.square(strays_m), axis=-1)))
    # Three standard errors of a deviation from 320 draws.
    assert rms_m == pytest.approx(rig.electrodes.position_error_m, rel=0.12)


def test_electrodes_never_overlap(make_rig):
    rig = make_rig("ert-tank", simulation={"nodes": 300}, electrodes={"position_error_m": 0.05})
    edges = draw_specimen(rig, np.random.default_rng(0)).model.covered[:, :2]
    assert len(np.unique(edges, axis=0)) == len(edges)


def test_an_electrode_too_narrow_to_mesh_is_refused(make_rig):
    rig = make_rig("bracket", simulation={"nodes": 100}, electrodes={"width_m": 1.1e-4})
    with pytest.raises(RigError, match=r"electrodes\.width_m"):
        draw_specimen(rig, np.random.default_rng(0))
