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
