"""The sparse rigs' network, its geometry and its batches."""

import numpy as np
import pytest
import shapely
import torch

from app.inference.wave.paths import Paths
from training import methods
from training.damage import Crack, Damage
from training.wave.explicit import ExplicitSolver
from training.wave.plate import build_plate
from training.wave.symmetry import symmetries
from training.wave.travel import way_lengths_m


def test_every_kind_of_rig_gives_a_map_and_a_gradient(benches, any_kind):
    bench = benches(any_kind)
    batch = bench.batches.draw(np.arange(16), np.random.default_rng(0))
    network = methods.network_for(bench.rig, bench.arrays)
    maps, anywhere = network.on({n: torch.from_numpy(x) for n, x in batch.inputs.items()})
    (maps.sum() + anywhere.sum()).backward()
    assert maps.shape == batch.labels.shape
    assert all(p.grad.isfinite().all() for p in network.parameters())


def test_a_large_array_is_thinned_evenly(rigs):
    paths = Paths(rigs("more discs than are used"))
    assert paths.ends.shape == (2, 16 * 15 // 2)
    assert np.diff(paths.receivers).max() <= 2
    forth, back = (np.divmod(channels, 16) for channels in paths.channels)
    assert np.array_equal(forth, back[::-1])


def test_a_way_goes_round_an_inner_corner_and_a_hole():
    corner = shapely.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
    ways = way_lengths_m(corner, np.array([[2, 0.5]]), np.array([[0.5, 2], [0, 0.5], [2, 1.1]]))
    assert ways[0] == pytest.approx([2 * np.hypot(1, 0.5), 2, 0.6])
    holed = shapely.box(-3, -3, 3, 3) - shapely.Point(0, 0).buffer(1)
    # Two tangents and the arc between them. The hole's outline is simplified by 1% of its radius.
    assert way_lengths_m(holed, np.array([[-2.0, 0]]), np.array([[2.0, 0]])) == pytest.approx(
        2 * np.sqrt(3) + np.pi / 3, rel=0.005
    )


@pytest.mark.parametrize(
    ("kind", "count"),
    [("discs in turn", 8), ("a pulse from either force", 2), ("forces in turn", 1)],
)
def test_a_symmetry_turns_the_signals_as_it_turns_the_crack(rigs, kind, count):
    rig, ends_m = rigs(kind), np.array([[0.203, 0.291], [0.257, 0.273]])
    found = list(symmetries(rig))
    assert len(found) == count
    cracks = [Damage((Crack((ends_m - 0.2) @ each.matrix.T + 0.2),)) for each in found]
    solver = ExplicitSolver(build_plate(rig, np.random.default_rng(0)))
    records = solver.shots([Damage(), *cracks], range(len(rig.sources)))
    echoes = (records[1:] - records[0]).swapaxes(-1, -2)[..., :90].cumsum(axis=-1)
    echoes[:, np.broadcast_to(rig.driven, echoes.shape[1:3])] = 0
    for index, symmetry in enumerate(found):
        assert (symmetry.cells(cracks[0].cells(rig.grid)) == cracks[index].cells(rig.grid)).all()
        turned = symmetry.signals(echoes[0][symmetry.sources]).ravel()
        likeness = [np.corrcoef(turned, echo.ravel())[0, 1] for echo in echoes]
        assert np.argmax(likeness) == index
        assert likeness[index] > 0.6  # The lattice itself isn't symmetric.
