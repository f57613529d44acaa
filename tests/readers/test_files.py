import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput, Refusal
from app.readers import Contents, as_baseline, as_measurement, read_contents
from app.readers.electrode_table import in_rig_order
from app.readers.files import as_repeats, contents_of
from app.readers.number_table import read_number_table
from app.rigs import find_rig, load_rig

TABLE = [[1.5, -2e-3, np.nan], [4.0, 0.25, 6.0]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2e-3,\n4,.25,6",
        "\ufeffGirder 7, day 2\r\n\r\nu1,u2,u3\r\n1.5, -2E-3, NaN,\r\n,,,\r\n4, 0.25, +6,\r\n",
        "Voltage (V);;\n1,5;−0,002;#N/A\n4;0,25;6\n",
        '"1.5"\t"-0.002"\t""\n"4"\t"0.25"\t"6"\n',
        "# from numpy\n1.5  -0.002 nan\n4    0.25   6\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    np.testing.assert_equal(read_number_table(text.encode()).unnamed, TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("voltage_mV\n1\n2", "line 1: expected values in volts, got them in mV"),
        ("1,2,3\n4,5", "line 2: expected 3 values, got 2"),
        ("1,2\n3,over", "line 2, column 2: expected a number, got 'over'"),
        ("1.2.3\n4", "line 1, column 1"),
        ("over,1,2,3,4\n0,1,2,3,4", "line 1, column 1"),
        ("1.234,5;2\n3;4", "line 1, column 1"),
        ("nothing here", "got none"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(InvalidInput, match=message):
        read_number_table(text.encode())


@settings(derandomize=True, deadline=None)
@given(st.text('0123456789.,;\t \n\r"-enaV\x00', max_size=30))
def test_any_text_is_read_or_refused(text):
    try:
        assert read_number_table(text.encode()).unnamed.size
    except Refusal as error:
        assert "xpected" in str(error)


def test_each_format_gives_the_same_repeats(tmp_path):
    np.save(tmp_path / "a.npy", TABLE)
    (tmp_path / "b.JSON").write_text(json.dumps({"voltages": TABLE}))
    np.savetxt(tmp_path / "c.csv", TABLE, delimiter=",")
    for path in tmp_path.iterdir():
        with contents_of(path) as contents:
            np.testing.assert_equal(
                as_repeats(as_baseline(contents, "voltages").values, (3,)), TABLE
            )
    assert as_repeats(np.zeros(3), (3,)).shape == (1, 3)


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("a.xlsx", b"PK", "ends in .npy"),
        ("a.npy", b"", "empty"),
        ("a.csv", b"1,2\n3,4\n5,6", r"\[3\].*got \[3, 2\]"),
        ("a.json", b'{"delta_v": [1, 2, 3]}', "named voltages"),
    ],
)
def test_a_refusal_names_the_file(tmp_path, name, body, message):
    (tmp_path / name).write_bytes(body)
    with pytest.raises(Refusal, match=f"{name}: .*{message}"), contents_of(tmp_path / name) as read:
        as_repeats(as_baseline(read, "voltages").values, (3,))


def test_signals_may_have_a_first_axis_of_shots():
    signals = np.arange(48.0).reshape(2, 3, 8, 1)
    body = json.dumps({"signals": signals.tolist(), "baseline": (-signals).tolist()}).encode()
    measurement, baseline = as_measurement(read_contents(body), "wave")
    np.testing.assert_equal([measurement.values, baseline.values], [signals, -signals])


@pytest.fixture(scope="module")
def shear():
    return load_rig(find_rig("ert-shear"))


@pytest.mark.parametrize("first", [0, 1])
def test_rows_of_electrodes_come_in_any_order_and_either_way_round(shear, first):
    values = np.arange(1.0, 197)
    table = np.column_stack([shear.readings.electrode_indices + first, values])
    table[::2] = table[::2, [1, 0, 2, 3, 4]] * [1, 1, 1, 1, -1]
    table[::3] = table[::3, [0, 1, 3, 2, 4]] * [1, 1, 1, 1, -1]
    shuffled = np.random.default_rng(0).permutation(np.delete(table, 40, axis=0))
    values[40] = np.nan
    np.testing.assert_equal(in_rig_order(Contents(unnamed=shuffled), shear).unnamed, values)


def test_rows_that_are_not_the_rigs_or_could_count_either_way_are_refused(shear):
    table = np.column_stack([shear.readings.electrode_indices + 1, np.ones(196)])
    with pytest.raises(InvalidInput, match="row 197"):
        in_rig_order(Contents(unnamed=np.vstack([table, table[:1]])), shear)
    with pytest.raises(InvalidInput, match="got numbers from 1 to 27"):
        in_rig_order(Contents(unnamed=table[(table != 28).all(axis=1)]), shear)
