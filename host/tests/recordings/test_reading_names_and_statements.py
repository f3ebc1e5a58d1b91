"""What headings and the lines above them say is read whole, or not at all."""

import numpy as np
import pytest

from rotorwatch import InputError, read
from support.tables import N, X, Y, write_table

T = N / 2000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


@pytest.mark.parametrize(
    "name",
    [
        *("Temperature (K)", "temperature_c", "temp_degC", "Humidity (%RH)", "load (kW)"),
        *("load_pct", "pressure_bar", "pressure (MPa)", "inlet_kPa", "torque_Nm", "torque (N-m)"),
        *("current_mA", "power_kw", "speed_hz", "Speed (rev/s)", "speed (krpm)", "battery_mv"),
        *("delta_us", "loop_time_ms"),
    ],
)
def test_a_process_value_is_known_with_its_unit_in_its_name(path, name):
    write_table(path, f"time,x,{name}", "{},{},{}", T, X, 300 + 5 * Y)
    assert read(path, unit="g").names == ("x",)


@pytest.mark.parametrize("name", ["cutter_bar", "pump_MV", "load V", "vib_50hz", "MS", "mg_x"])
def test_a_position_is_no_unit(name):
    recording = read({"x": X, name: 1 + Y / 100}, unit="g")
    assert recording.names == ("x", name)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        *((name, "mg") for name in ("x-mg", "acc_mg_x", "(mg) x", "x (in mg)", "x (milli-g)")),
        *((name, "m/s2") for name in ("x (m.s-2)", "x (m/s2) raw", "x {m/s^2}")),
        *((name, "mm/s") for name in ("motor_mm/s", "motor_mm_s")),
        *((name, None) for name in ("x (m/s^3)", "x (3.9 mg/LSB)", "x (0.1 mg)", "x m/s 2")),
    ],
)
def test_a_unit_is_found_anywhere_in_a_heading(path, heading, unit):
    assert read(write_table(path, f"time_in_s,{heading}", "{},{}", T, X)).unit == unit


@pytest.mark.parametrize("name", ["time_h", "time_days", "time in minutes", "Time (x10^-3 s)"])
def test_a_time_in_another_unit_is_not_taken_for_seconds(path, name):
    assert read(write_table(path, f"{name},x", "{},{}", T, X)).rate_hz is None


@pytest.mark.parametrize(
    ("lines", "rate_hz", "rpm", "unit"),
    [
        ("Sample rate: 102'400 Hz", 102_400, None, None),
        ("fs = 128_000\nSpeed: 1'480 rpm", 128_000, 1480, None),
        ("fs = 256 * 100", None, None, None),
        ("Time unit: s\ndt = 1/2000", None, None, None),
        ("dt = 1 ms\ndt = 2 ms", None, None, None),
        ("Speed (rpm): 1480\nUnit: g\nUnit: s", None, 1480, "g"),
        ("Speed: 25 Hz (1500 rpm)", None, None, None),
        ("Speed: 50 % of 3000 rpm", None, None, None),
        ("Speed: 600-3000 rpm", None, None, None),
        ("Speed: 1.5 krpm", None, None, None),
        ("RPM: 600 to 3000", None, None, None),
        ("Motor\nrpm: 1480\nFan\nrpm: 370", None, None, None),
        ("Channel A\nUnit: g\nChannel B\nUnit: m/s2", None, None, None),
    ],
)
def test_a_statement_is_taken_whole_or_not_at_all(path, lines, rate_hz, rpm, unit):
    recording = read(write_table(path, f"{lines}\nx,y", "{},{}", X, Y))
    assert (recording.rate_hz, recording.rpm, recording.unit) == (rate_hz, rpm, unit)


@pytest.mark.parametrize("heading", ["time (s),x,time (s),y", "time1,x,time2,y"])
def test_each_signal_has_the_time_column_before_it(path, heading):
    write_table(path, heading, "{},{},{},{}", T, X, 2 * T, Y)
    assert [read(path, channel=name).rate_hz for name in "xy"] == [2000, 1000]
    with pytest.raises(InputError, match="differ in rate"):
        read(path)
    assert read(write_table(path, heading, "{},{},{},{}", T, X, T + 1, Y)).names == ("x", "y")


def test_sums_under_a_table_are_no_samples(path):
    write_table(path, "time,x", "{},{}", T, X)
    path.write_text(path.read_text().rstrip() + "\n\n,12.5\n,0.3\n")
    assert read(path).length == len(X)


def test_signed_counts_that_were_written_unsigned_are_refused():
    counts = (3000 * X).astype(np.int16)
    with pytest.raises(InputError, match="written unsigned"):
        read(counts.view(np.uint16))
    offset = (32_768 + X * 32_000 / abs(X).max()).astype(np.uint16)
    pulses = np.where(N % 50 < 9, 65_000, 500) + counts // 100
    for sound in (offset, pulses):
        assert read(sound).length == len(X)


@pytest.mark.parametrize(
    ("heading", "stamp"),
    [
        (
            '"TOA5","st","CR6"\n"TIMESTAMP","RECORD","x"\n"TS","RN","mg"\n"","","Smp"',
            "2024-01-01 00:00:",
        ),
        ("time,row,x\ns,,mg\nfloat,int32,float", ""),
    ],
)
def test_a_row_of_data_types_hides_neither_names_nor_units(path, heading, stamp):
    recording = read(write_table(path, heading, stamp + "{:07.4f},{},{}", T, N, X))
    assert (recording.names, recording.unit, recording.rate_hz) == (("x",), "mg", 2000)


@pytest.mark.parametrize("word", ["Sequence", "Folge"])
def test_rigols_increment_is_found_in_any_column(path, word):
    heading = f"Increment,Start,CH1,X\n5e-05,-0.01,Volt,{word}"
    recording = read(write_table(path, heading, ",,{},{}", X, N))
    assert (recording.names, recording.unit, recording.rate_hz) == (("CH1",), "V", 20_000)


@pytest.mark.parametrize("length", [1, len(N)])
@pytest.mark.parametrize(
    ("speeds", "rpm"),
    [
        ({"rated_rpm": 3000}, None),
        ({"nominal_rpm": 1480, "maxRPM": 3000}, 1480),
        ({"motor_rpm": 1480, "fan_rpm": 370}, None),
    ],
)
def test_a_rating_or_one_of_two_shafts_is_not_the_speed(speeds, rpm, length):
    assert read({"x": X} | {name: np.full(length, v) for name, v in speeds.items()}).rpm == rpm


def test_a_variable_has_its_own_rate():
    variables = {"slow": X[:100], "vib": X, "fs": 1000, "fs_vib": 6000}
    assert [read(variables, channel=name).rate_hz for name in ("slow", "vib")] == [1000, 6000]


def test_flags_are_left_out_but_a_dead_axis_is_not():
    flag = (N % 80 < 8).astype(int)
    assert read({"x": X, "D0": flag, "button": N // 300}, unit="g").names == ("x",)
    assert read({"x": X, "y": Y, "z": flag}).names == ("x", "y", "z")


@pytest.mark.parametrize("name", ["freq_hz", "CPM", "Frequency (CPM)"])
def test_a_spectrum_is_known_by_any_frequency_axis(path, name):
    with pytest.raises(InputError, match="spectrum"):
        read(write_table(path, f"{name},amplitude", "{},{}", 60 * N, abs(X)), rate=2000)


def test_counts_under_the_unit_of_their_scale_are_refused(path):
    write_table(path, "Unit: g\nScale factor: 0.001\nx", "{:.0f}", 1000 * X)
    with pytest.raises(InputError, match="look like counts"):
        read(path)
    assert read(path, scale=0.001).samples[0] == pytest.approx(X, abs=1e-3)
    assert read(write_table(path, "x (mg)", "{:.0f}", 1000 * X)).unit == "mg"


@pytest.mark.parametrize("width", [4, 6, 8])
def test_one_signal_wrapped_into_rows_is_no_set_of_channels(path, width):
    noise = np.random.default_rng(0).standard_normal((width, 600 * width + 7))
    smooth = np.array([np.convolve(row, np.ones(8), "valid") for row in noise])
    np.savetxt(path, smooth[0].reshape(-1, width))
    with pytest.raises(InputError, match="samples to a line"):
        read(path)
    for channels in (smooth, smooth[0] + smooth / 9, noise):
        np.savetxt(path, channels.T)
        assert len(read(path).names) == width
