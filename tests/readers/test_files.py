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
        "time,u1,u2,u3,note\n2027-01-04 09:00,1.5,-2e-3,,dry\n2027-01-05 09:00,4,.25,6,\n",
        "Current;0,001\n04.01.2027;1,5;-0,002;\n05.01.2027;4;0,25;6\n",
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
        ("1.5,mV\n2,mV", "line 1: expected values in volts"),
        ("1,0.5 V\n2,0.6 V", "line 1, column 2"),
        ("a,1,2\nb,3,4\nMean,2,3", "line 3: expected readings"),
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


def read(text, rig):
    return in_rig_order(read_number_table(text.encode()), rig).unnamed


def as_table(rig, heading, row, values):
    rows = zip(rig.readings.electrode_indices.tolist(), values, strict=True)
    return "\n".join([heading, *(row.format(*electrodes, v=value) for electrodes, value in rows)])


VALUES = np.linspace(-1, 1, 196)


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("m,n,a,b,voltage", "{2},{3},{0},{1},{v}"),
        ("U (V);B;A;N;M;Note", "{v};{1};{0};{3};{2};dry"),
        ("# a m n b u", "{0} {2} {3} {1} {v}"),
        ("Girder 7\nrun,I+,I-,V-,V+,current,voltage_V\n,,,,,A,V", "x,{0},{1},{3},{2},0.1,{v}"),
        ("sin+,sin-,v_high,v_low,voltage", "{0},{1},{2},{3},{v}"),
        ("voltage,time", "{v},{0}"),
        ("reading,voltage", "U{2}-U{3},{v}"),
    ],
)
def test_columns_are_taken_by_their_names(shear, heading, row):
    np.testing.assert_equal(read(as_table(shear, heading, row, VALUES), shear), VALUES)


@pytest.mark.parametrize(
    ("heading", "row", "message"),
    [
        ("e1,e2,e3,e4,voltage", "{2},{3},{0},{1},{v}", "named a, b, m, n.*Got e1"),
        ("a,b,m,n,real,imag", "{0},{1},{2},{3},{v},0", "one column named voltage"),
        ("a,b,m,n,R (ohm)", "{0},{1},{2},{3},{v}", "in volts"),
        ("resistance", "{v}", "in volts"),
        ("time", "{v}", "only columns that count"),
        ("u1,u10,u2", "{v},{v},{v}", "in their order"),
    ],
)
def test_columns_that_could_mean_something_else_are_refused(shear, heading, row, message):
    with pytest.raises(InvalidInput, match=message):
        read(as_table(shear, heading, row, VALUES), shear)


@pytest.mark.parametrize("has_index", [False, True])
def test_a_data_frames_numbers_are_no_measurement(shear, has_index):
    rows = [["", *range(196)], [0, *VALUES], [1, *-VALUES]]
    text = "\n".join(",".join(map(str, row[not has_index :])) for row in rows)
    np.testing.assert_equal(read(text, shear), [VALUES, -VALUES])


def test_differences_of_magnitudes_keep_their_sign_either_way_round(tmp_path):
    text = find_rig("ert-shear").read_text()
    (tmp_path / "rig.toml").write_text(
        text.replace("[readings]", "[readings]\nmagnitudes_only = true")
    )
    rig = load_rig(tmp_path / "rig.toml")
    for row in ("{0},{1},{2},{3},{v}", "{0},{1},{3},{2},{v}"):
        np.testing.assert_equal(read(as_table(rig, "", row, VALUES), rig), VALUES)
