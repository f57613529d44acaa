from matplotlib.figure import Figure

from training.pictures.curves import draw_reliability
from training.scoring.metrics import Reliability


def test_a_model_that_marks_no_cell_still_gets_its_diagram():
    empty, axes = Reliability().summary(), Figure().subplots()
    scores = {"cell_calibration": empty, "crack_probability_calibration": empty}
    draw_reliability(axes, {"baseline": scores})
    assert [len(line.get_xdata()) for line in axes.lines] == [2, 0, 0]
