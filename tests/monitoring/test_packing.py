import numpy as np
from hypothesis import given
from hypothesis.extra import numpy as hnp

from app.monitoring.packing import pack, unpack


@given(hnp.arrays(hnp.floating_dtypes() | hnp.unsigned_integer_dtypes(), hnp.array_shapes()))
def test_every_bit_comes_back(values):
    restored = unpack(pack(values.T))
    assert (restored.dtype, restored.shape) == (values.dtype, values.T.shape)
    assert restored.tobytes() == values.T.tobytes()


def test_samples_of_12_bits_take_little_more_than_that_as_floats():
    samples = np.random.default_rng(0).integers(-2048, 2048, 100_000).astype(np.float64)
    # They hold 1.5 bytes each, and each plane is coded without knowing the others.
    assert len(pack(samples)) < 2 * samples.size
