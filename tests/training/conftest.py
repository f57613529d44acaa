import pytest

ERT_RIG = """
method = "ert"
specimen.polygon_m = [[0.0, 0.0], [0.3, 0.0], [0.3, 0.15], [0.15, 0.15], [0.15, 0.3], [0.0, 0.3]]
specimen.holes = [{centre_m = [0.07, 0.07], radius_m = 0.01}]
material.sheet_conductance_s = 0.1
damage.cracks.length_m = [0.03, 0.12]
map.cells = [20, 20]
simulation.nodes = 500

[electrodes]
width_m = 0.01
positions_m = [
    [0.07, 0], [0.22, 0], [0.3, 0.07], [0.22, 0.15],
    [0.15, 0.22], [0.07, 0.3], [0, 0.22], [0, 0.07],
]

[readings]
current_a = 0.01
injections = [[1, 2], [2, 3], [3, 4], [4, 5], [5, 6], [6, 7], [7, 8], [8, 1]]
pairs = [[1, 8], [2, 8], [3, 8], [4, 8], [5, 8], [6, 8], [7, 8]]  # Losing 8 loses all.
"""

WAVE_RIG = """
method = "wave"
specimen.radius_m = 0.1
material = {young_pa = 210e9, poisson_ratio = 0.29, density_kg_m3 = 7850}
sources = [{position_m = [-0.1, 0], direction = [1, 0]}]
record = {sample_rate_hz = 2e6, samples = 400}
damage.cracks.length_m = [0.03, 0.1]
map.cells = [20, 20]
simulation.nodes = 700

[receivers]
components = ["x"]
positions_m = [
    [-0.06, 0.01], [-0.03, 0.06], [0.04, 0.07], [0.08, 0], [0.03, -0.06], [-0.04, -0.05], [0, 0],
]
"""


@pytest.fixture(scope="session")
def rig_files(tmp_path_factory):
    """Small rigs, unlike any bundled one."""
    folder = tmp_path_factory.mktemp("rigs")
    for method, text in (("ert", ERT_RIG), ("wave", WAVE_RIG)):
        (folder / f"{method}.toml").write_text(text)
    return {method: folder / f"{method}.toml" for method in ("ert", "wave")}
