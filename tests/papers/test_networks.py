import numpy as np
import pytest
import torch
from torch.nn import functional

from training.dataset import Samples
from training.networks.paper_segmented_cnn import segment_cells
from training.networks.paper_wave_cnn import PaperWaveCnn, TimeBlock, normalised
from training.papers.ert_data import Voltages
from training.papers.ert_networks import DESIGNS, SHEAR
from training.papers.wave_sweep import plate_rig


def test_a_time_block_answers_as_the_papers_layers_in_the_papers_order():
    torch.manual_seed(0)
    block, signals = TimeBlock(2, 5, 7).double(), torch.randn(3, 2, 1, 50).double()
    block(3 * signals + 1)  # Moves the normalisation's statistics off 0 and 1.
    block.eval()
    convolved = block.second(block.first(functional.pad(signals[:, :, 0], (6, 6))))
    expected = functional.max_pool2d(block.out(convolved[:, :, None]), (1, 4))
    # The same sums in another order, in double precision.
    assert torch.allclose(block(signals), expected, rtol=0, atol=1e-12)


def test_each_record_spans_minus_one_to_one_whatever_its_gain():
    record = torch.tensor([0.0, 1.0, 4.0, torch.nan]).reshape(1, 2, 2, 1)
    scaled = normalised(torch.cat([record, 1e-9 * record])).flatten(1)
    # Single precision.
    assert np.allclose(scaled, [[-1, -0.5, 1, -1]] * 2, rtol=0, atol=1e-6)


def test_the_wave_cnn_maps_a_record_with_a_missing_receiver():
    torch.manual_seed(0)
    record = torch.randn(1, 81, 2000, 2)
    record[0, 40] = torch.nan
    with torch.no_grad():
        maps, anywhere = PaperWaveCnn(plate_rig()).eval()(record)
    assert maps.shape == (1, 1, 16, 16)
    assert maps.isfinite().all()
    assert anywhere == maps.max()


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("flexural-ann", [3024, 2000, 2000, 915]),
        ("flexural-ann-full", [3024, 2000, 2000, 5047]),
        ("shear-ann", [196, 900, 900, 900, 1148]),
        ("shear-cnn", [1152, 4500, 4500, 4500, 1148]),
    ],
)
def test_the_ert_networks_have_the_papers_layers(name, widths):
    with torch.device("meta"):
        layers = list(DESIGNS[name].untrained(None, 1).modules())
    dense = [layer for layer in layers if isinstance(layer, torch.nn.Linear)]
    dropouts = [layer.p for layer in layers if isinstance(layer, torch.nn.Dropout)]
    assert [dense[0].in_features, *(layer.out_features for layer in dense)] == widths
    assert dropouts == [0.5] * (len(widths) - 2)


def test_the_five_segments_labels_join_into_the_whole_map():
    labels = np.random.default_rng(0).random((3, 1, *SHEAR.grid.shape)) < 0.5
    whole = Voltages(SHEAR.bundled, Samples(np.ones((3, 196)), np.ones((3, 196)), range(3), labels))
    parts = [whole.of_cells(cells).samples.labels for cells in segment_cells(SHEAR.grid.shape)]
    assert [part.shape[-1] for part in parts] == [229, 230, 229, 230, 230]
    assert np.array_equal(np.concatenate(parts, axis=-1).reshape(labels.shape), labels)
