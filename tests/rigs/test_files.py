import numpy as np
import pytest
from scipy.io import loadmat

from app.rigs import RigError, find_rig, load_rig

SHAPES = {
    "wave-plate": (81, 2000, 2),
    "ert-flexural": (3024,),
    "ert-shear": (196,),
    "ert-tank": (2356,),
}


@pytest.mark.parametrize("name", SHAPES)
def test_bundled_rigs_have_their_published_shapes(name):
    assert load_rig(find_rig(name)).measurement_shape == SHAPES[name]


def test_readings_run_through_the_pairs_of_each_injection():
    numbers = load_rig(find_rig("ert-flexural")).readings.electrode_indices + 1
    assert numbers[[0, 27, 28, -1]].tolist() == [
        [1, 2, 2, 1],
        [1, 2, 1, 28],
        [1, 3, 2, 1],
        [21, 28, 1, 28],
    ]


def test_the_tank_drives_the_challenges_currents(test_data):
    readings = load_rig(find_rig("ert-tank")).readings
    a, b = np.eye(32)[np.array(readings.injections).T - 1]
    currents_ma = 1e3 * (a - b).T * readings.current_a
    # The rig gives them to 0.1 µA.
    assert currents_ma == pytest.approx(loadmat(test_data / "ktc2023/ref.mat")["Injref"], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("ert-shear", 'method = "ert"', 'method = "eit"', 'method: expected "ert" or "wave"'),
        ("ert-shear", "width_m = 0.055", "widht_m = 0.055", "electrodes.widht_m: is not a key"),
        ("ert-shear", "width_m = 0.055", "", "electrodes.width_m: is missing"),
        ("ert-shear", "width_m = 0.055", "width_m = -1", "electrodes.width_m: .*greater than 0"),
        ("ert-shear", "width_m = 0.055", 'width_m = "5"', "electrodes.width_m: .*valid number"),
        ("ert-shear", "width_m = 0.055", "width_m = nan", "electrodes.width_m: .*finite"),
        ("ert-shear", "width_m = 0.055", "width_m = 0.2", "electrodes 1 and 28 overlap"),
        ("ert-shear", "[0.214286, 0.0]", "[0.214286, -0.3]", "electrodes.positions_m: .* off the"),
        ("ert-shear", "[1, 15]", "[1, 29]", r"readings.injections\[0\]: .* from 1 to 28"),
        ("ert-shear", "[3, 4]", "[3, 3]", r"readings.pairs\[1\]: expected two different"),
        (
            "ert-shear",
            "current_a = 0.001",
            "current_a = [1.0, 2.0]",
            "readings: current_a has 2 values",
        ),
        ("ert-shear", "[0.15, 0.8]", "[0.8, 0.15]", "damage.cracks.length_m: expected .lowest"),
        ("ert-shear", "[1.5, 1.0], [0.0, 1.0]]", "[0.0, 1.0], [1.5, 1.0]]", "specimen: polygon_m"),
        ("ert-shear", "cells = [41, 28]", "cells = [41, 28", "can't be read as TOML"),
        ("ert-tank", "[0.03, 0.14]", "[0.3, 0.4]", "damage.areas.diameter_m"),
        ("ert-tank", "    [1, 2],\n", "    [1, 40],\n", r"electrodes.lost_together\[0\]"),
        ("wave-plate", "[0.05, 0.1]", "[0.05, 0.2]", r"sources\[1\].position_m: .* off the"),
        ("wave-plate", "[0.1, 0.0]]]", "[0.1, 0.1]]]", r"edges.clamped_m\[0\]"),
        ("wave-plate", "samples = 2000", "samples = 2000.5", "record.samples"),
        ("wave-plate", "samples = 2000", "samples = 200", "record.samples: .* farthest receiver"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, name, old, new, message):
    text = find_rig(name).read_text()
    assert old in text
    (tmp_path / "rig.toml").write_text(text.replace(old, new, 1))
    with pytest.raises(RigError, match=message):
        load_rig(tmp_path / "rig.toml")


def test_a_rig_saved_on_windows_is_the_same_rig(tmp_path):
    original = find_rig("ert-shear")
    (tmp_path / "rig.toml").write_text(original.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_rig(find_rig(str(tmp_path))).model_dump() == load_rig(original).model_dump()


def test_an_unknown_rig_lists_the_bundled_ones():
    with pytest.raises(RigError, match="ert-flexural, ert-shear, ert-tank, wave-plate"):
        find_rig("ert-sheer")
