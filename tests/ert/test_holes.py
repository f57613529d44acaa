import numpy as np
import pytest
import shapely

from training.damage import Crack, Damage


def crack_through(*points):
    return Crack(np.column_stack([np.real(points), np.imag(points)]))


@pytest.mark.parametrize("kind", ["linear", "quadratic"])
@pytest.mark.parametrize("radius_m", [0.002, 0.03, 0.2])
def test_no_current_leaks_past_a_root_at_a_hole(make_square, kind, radius_m):
    """Two cracks run from the hole to the free sides, and leave it aslant by up to 88°."""
    hole, rng = shapely.Point(0, 0).buffer(radius_m, 64), np.random.default_rng(0)
    square = make_square(300, kind, hole=hole)
    for _ in range(60):
        cracks = []
        for side in (1j, -1j):
            outward = side * np.exp(1j * rng.uniform(-0.6, 0.6))
            root = radius_m * outward
            bend = root + 0.1 * outward * np.exp(1j * np.radians(rng.choice([-88, -75, 0, 75, 88])))
            points = (root, bend, bend / abs(bend) * 0.35, 0.5 * side)
            cracks.append(crack_through(*points[:: rng.choice([1, -1])]))
        # One whole link would leave a few ohms. Cut ones, a hundred or so, keep a millionth.
        assert square.added_ohm(Damage(tuple(cracks))) > 1e3


@pytest.mark.parametrize("length_m", [0.03, 0.08])
def test_a_crack_from_a_hole_has_the_dipole_of_the_conformal_map(make_square, length_m):
    """z + R²/z takes the hole and its crack to one slit, of half-length c."""
    radius_m = 0.03
    hole, tip_m = shapely.Point(0, 0).buffer(radius_m, 64), radius_m + length_m
    added_ohm = [
        square.added_ohm(Damage((crack_through(side * radius_m, side * tip_m),)))
        for square in (make_square(5000, "linear", seed, hole=hole) for seed in range(6))
        for side in (1j, -1j)
    ]
    c_m = (2 * radius_m + tip_m + radius_m**2 / tip_m) / 2
    # A tenth of a node spacing is 9% of the shorter one's effect, and the square's sides add 2%.
    assert np.mean(added_ohm) == pytest.approx(np.pi * (c_m**2 - 4 * radius_m**2), rel=0.1)
