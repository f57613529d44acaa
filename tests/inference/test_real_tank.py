import numpy as np
import pytest
from scipy.io import loadmat

from app.inference.ert.wiring import Wiring
from app.inference.measurement import Baseline, Measurement
from app.inference.pipeline import assess

pytestmark = pytest.mark.parametrize("name", ["ert-tank"])


@pytest.mark.parametrize("conductance", [0.9, 1.1])
def test_temperature_changes_no_verdict_on_real_targets(model, test_data, conductance):
    baseline = Baseline(loadmat(test_data / "ktc2023/ref.mat")["Uelref"].ravel())
    for target, verdict in enumerate(["cracked", "cracked", "intact", "cracked"], start=1):
        voltages = loadmat(test_data / f"ktc2023/data{target}.mat")["Uel"].ravel() / conductance
        findings = assess(model, Measurement("voltages", voltages), [baseline]).findings
        assert (findings.verdict, findings.quality.dead_sensors) == (verdict, [])


def test_a_junk_electrode_is_named_without_one_that_is_only_read_with_it(model, test_data):
    folder = test_data / "ktc2023"
    empty_v = loadmat(folder / "ref.mat")["Uelref"].ravel()
    delta_v = loadmat(folder / "data1.mat")["Uel"].ravel() - empty_v
    junk_v = np.random.default_rng(0).normal(0, empty_v.std(), len(empty_v))
    values = np.where(Wiring(model.rig).touches[30], junk_v, delta_v)
    findings = assess(model, Measurement("delta_v", values)).findings
    assert (findings.verdict, findings.quality.dead_sensors) == ("cracked", [31])


def test_wet_patches_alone_are_mapped_with_the_fewest_readings(model, test_data):
    folder = test_data / "ktc2023"
    delta_v = loadmat(folder / "data3.mat")["Uel"] - loadmat(folder / "ref.mat")["Uelref"]
    values = np.where(Wiring(model.rig).touches[:12].any(axis=0), np.nan, delta_v.ravel())
    regions = assess(model, Measurement("delta_v", values)).findings.regions
    assert "wet_patch" in {region.kind for region in regions}
