from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from app.rigs import ErtRig, RigError, load_rig
from app.rigs.damage import DamageRange
from training.damage import draw_damage
from training.ert.simulator import ErtSimulator

EXAMPLES = Path(__file__).parents[2] / "examples"
SKIN = (EXAMPLES / "l-skin/rig.toml").read_text(encoding="utf-8")
PATTERN = 'injections = "adjacent"\npairs = "adjacent"\norder = "rotating"\ninclude_driven = false'


def disc(count=8, radius_m=1, electrodes=(), **readings):
    return ErtRig.model_validate(
        {
            "method": "ert",
            "specimen": {"radius_m": radius_m, "holes": [{"radius_m": radius_m / 4}]},
            "material": {"sheet_conductance_s": 1},
            "electrodes": {"around_edge": count, "width_m": radius_m / 50, **dict(electrodes)},
            "readings": {"injections": "adjacent", "pairs": "adjacent", "current_a": 1} | readings,
            "damage": {"cracks": {"length_m": (radius_m / 5, radius_m / 2), "start": "hole"}},
        }
    )


def numbers(rig):
    return (rig.readings.electrode_indices + 1).tolist()


@pytest.mark.parametrize(
    ("name", "readings", "cells"),
    [("disc", 208, (64, 64)), ("l-skin", 208, (60, 60)), ("resistor-grid", 896, (50, 50))],
)
def test_the_examples_load(name, readings, cells):
    rig = load_rig(EXAMPLES / name / "rig.toml")
    assert (rig.measurement_shape, rig.scored_grid.shape) == ((readings,), cells)
    again = ErtRig.model_validate_json(rig.model_dump_json(exclude_unset=True))
    assert numbers(again) == numbers(rig)


def test_named_patterns_are_the_usual_tables():
    third = slice(10, 15)
    fixed, rotating = (disc(include_driven=False, order=order) for order in ("fixed", "rotating"))
    assert numbers(fixed)[third] == [[3, 4, *mn] for mn in [(1, 2), (5, 6), (6, 7), (7, 8), (8, 1)]]
    assert [row[2] for row in numbers(rotating)[third]] == [5, 6, 7, 8, 1]
    skipping = disc(injections="opposite", pairs="skip-2", reverse_pairs=True)
    assert numbers(skipping)[6:9] == [[1, 5, 2, 7], [1, 5, 3, 8], [2, 6, 4, 1]]


@given(st.integers(8, 64), st.integers(0, 2), st.sampled_from(["fixed", "rotating"]))
def test_a_pattern_without_driven_electrodes_has_its_known_size(count, skip, order):
    name, currents_a = f"skip-{skip}", list(range(1, count + 1))
    rig = disc(
        count, injections=name, pairs=name, order=order, include_driven=False, current_a=currents_a
    )
    assert rig.measurement_shape == (count * (count - 3),)
    assert not rig.readings.contact_signs.any()
    assert np.array_equal(rig.readings.currents_a, rig.readings.electrode_indices[:, 0] + 1)


def test_a_table_keeps_its_rows_and_their_currents():
    table = numbers(disc())[::-1]
    rig = disc(injections=None, pairs=None, table=table, current_a=list(range(1, 65)))
    assert (numbers(rig), rig.readings.currents_a.tolist()) == (table, list(range(1, 65)))
    assert rig.readings.injection_indices.tolist() == np.repeat(range(8), 8).tolist()


@pytest.mark.parametrize(
    ("electrodes", "first", "turn"),
    [({}, 1j, 1), ({"clockwise": True}, 1j, -1), ({"first_m": (-0.25, 0)}, -0.25, 1)],
)
def test_even_electrodes_go_round_their_edge(electrodes, first, turn):
    rig = disc(electrodes=electrodes | {"positions_m": [(0.5, 0)]})
    expected = [*(first * np.exp(turn * 2j * np.pi * np.arange(8) / 8)), 0.5]
    # A disc is a polygon within 1e-4 radii of its circle.
    assert rig.sensors_m @ (1, 1j) == pytest.approx(expected, abs=1e-4)
    assert rig.on_edge.tolist() == [True] * 8 + [False]


def test_even_electrodes_turn_alike_whichever_way_a_polygon_is_listed():
    tables = disc().model_dump(exclude_unset=True) | {"damage": {"cracks": {"length_m": 0.5}}}
    corners = [(0, 0), (2, 0), (2, 2), (0, 2)]
    for polygon_m, first_m in ((corners, (0.5, 0)), (corners[::-1], (0, 1.5))):
        rig = ErtRig.model_validate(tables | {"specimen": {"polygon_m": polygon_m}})
        assert shapely.LinearRing(rig.sensors_m).is_ccw
        assert rig.sensors_m[0] == pytest.approx(first_m)


def test_millimetres_and_metres_give_the_same_voltages():
    results = []
    for radius_m in (0.002, 8.192):
        rig, rng = disc(radius_m=radius_m), np.random.default_rng(0)
        simulated = ErtSimulator(rig).measure([draw_damage(rig, rng) for _ in range(4)], rng)
        results.append((rig.grid.shape, rig.mesh_nodes, simulated.measurements))
    assert results[0][:2] == results[1][:2]
    # Single precision, on about 1 V.
    assert results[0][2] == pytest.approx(results[1][2], abs=1e-6)


def test_more_electrodes_get_a_finer_mesh():
    assert 2000 <= disc(8).mesh_nodes < disc(64).mesh_nodes <= 10_000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("around_edge = 16", "around_edge = 7", "electrodes: .* 8 to 64 electrodes, got 7"),
        ("around_edge = 16", "around_edge = 65", "electrodes: .* got 65"),
        ("[0.0375, 0.0]", "[0.0375, 0.02]", "electrodes.first_m: .* off the specimen's edge"),
        ("width_m = 0.008", "width_m = 1e-6", "electrodes.width_m: too narrow"),
        ("width_m", "positions_m = [[0.2, 0.2]]\nwidth_m", "electrodes.positions_m: .* off the"),
        ("width_m", "positions_m = [[0.08, 0.08]]\nwidth_m", "electrodes.positions_m: .* off the"),
        ("width_m", "positions_m = [[0.04, 0.005]]\nwidth_m", "electrodes.width_m: .* 1 and 17"),
        ('pairs = "adjacent"', 'pairs = "skip"', 'readings.pairs: expected "adjacent"'),
        ('pairs = "adjacent"', 'pairs = "skip-15"', "readings.pairs: .* skip 14 at most"),
        ('pairs = "adjacent"', "pairs = [[0, 1]]", r"readings.pairs\[0\]\[0\]: .* equal to 1"),
        ('pairs = "adjacent"', "", "readings: give both injections and pairs"),
        ('pairs = "adjacent"', "table = [[1, 2, 3, 4]]", "readings: a table .* injections"),
        ('injections = "adjacent"', "injections = [[1, 9]]", "readings: .* 12 are independent"),
        (PATTERN, "table = [[1, 2, 3, 17]]", r"readings.table\[0\]: .* from 1 to 16"),
        (PATTERN, "table = [[1, 2, 3, 3]]", r"readings.table\[0\]: expected two different"),
        (PATTERN, "table = [[1, 2, 3, 4]]", "readings: no reading uses electrode 5, 6"),
        ('injections = "adjacent"', f"injections = {[[1, 2]] * 1500}", "readings: .* the limit"),
        ("current_a = 0.001", "current_a = 0", "readings.current_a: .* greater than 0"),
        ("= false", '= "no"', "readings.include_driven: .* boolean"),
        ("holes = ", "# ", 'damage.cracks.start: "hole" needs a hole'),
        ('"hole"', '"bolt"', r"damage.cracks.start\[0\]: .* 'hole'"),
        ('"hole"', '"hole"\nstart_box_m = [[0.2, 0], [0.3, 0.1]]', "damage.cracks.start: no crack"),
        (
            'start = "hole"',
            "start_box_m = [[0.1, 0], [0.2, 0]]\nheading_deg = [200, 340]",
            "damage.cracks.start: no crack",
        ),
        ("[0.01, 0.06]", "[10, 60]", "damage.cracks.length_m: .* longer than the specimen"),
        ("[0.01, 0.06]", "[0.001, 0.002]", "damage.cracks.length_m: .* lost in the map's cells"),
        ("[0.01, 0.06]", "0.06\nstep_m = 1e-6", "damage.cracks: step_m"),
        ("[noise]", "[damage.areas]\ndiameter_m = [0.02, 0.3]\n[noise]", "damage.areas.* largest"),
        ("cell_m = 0.005", "cell_m = 5", "map.cell_m: gives 0 × 0 cells"),
        ("cell_m = 0.005", "scored_cell_m = 1e-5", "map.scored_cell_m: gives 30000"),
        ("cell_m = 0.005", "cell_m = 0.005\ncells = [9, 9]", "map: give either"),
        ("[0.3, 0.0], [0.3, 0.15]", "[300, 0], [300, 0.15]", "specimen: is 300 m across"),
        (
            "[electrodes]",
            "zones = [{centre_m = [1, 1], radius_m = 0.1, conductance_ratio = 2}]\n[electrodes]",
            r"material.zones\[0\]: lies off",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_rig_that_cant_work_is_refused_in_one_line(tmp_path, old, new, message):
    assert old in SKIN
    (tmp_path / "rig.toml").write_text(SKIN.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(RigError, match=f"rig.toml: {message}") as refusal:
        load_rig(tmp_path / "rig.toml")
    assert "\n" not in str(refusal.value)


def test_opposite_needs_an_even_count():
    with pytest.raises(ValueError, match="even number of electrodes, not 9"):
        disc(9, injections="opposite")


def test_wet_patches_alone_are_refused_since_no_verdict_rests_on_them():
    with pytest.raises(ValueError, match='add "void"'):
        DamageRange(areas={"kinds": "wet_patch", "diameter_m": 0.03})
