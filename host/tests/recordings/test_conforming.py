"""Fitting recordings to a model's rate, bandwidth, unit and channels."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import welch

from rotorwatch import InputError, Recording
from rotorwatch.recordings import (
    Channel,
    ReadOptions,
    SignalSpec,
    common_spec,
    conform,
    conform_blocks,
)

SPEC = SignalSpec(12_000, "g", (), ("x",))
LIMITED = replace(SPEC, band_limit_hz=4800)


def recorded(samples, rate_hz=12_000, unit="g", names=("x",), gaps=()):
    channels = tuple(Channel(name, unit, number) for number, name in enumerate(names, 1))
    return Recording(np.atleast_2d(samples).astype(np.float32), rate_hz, channels, "run", gaps)


def tones(rate_hz, *frequencies_hz):
    time_s = np.arange(rate_hz // 2) / rate_hz
    return 1 + sum(np.sin(2 * np.pi * hz * time_s) for hz in frequencies_hz)


def test_a_rate_within_three_percent_is_left_alone():
    recording = recorded(tones(12_300, 100), 12_300)
    assert conform(recording, SPEC) is recording


@pytest.mark.parametrize("rate_hz", [48_000, 25_600, 20_000])
def test_resampling_keeps_the_band_and_lets_nothing_alias(rate_hz):
    result = conform(recorded(tones(rate_hz, 300, 5000, 9000), rate_hz), SPEC)
    assert (result.rate_hz, result.length) == (12_000, 6000)
    expected = tones(12_000, 300, 5000)
    np.testing.assert_allclose(result.samples[0, 100:-100], expected[100:-100], atol=1e-4)


def test_mixed_rates_leave_no_filter_edge_that_gives_a_recording_away():
    # The same motion, recorded at two rates by recorders with ideal anti-aliasing filters.
    fast = np.random.default_rng(0).standard_normal(48_000)
    slow = np.fft.irfft(np.fft.rfft(fast)[:6001]) / 4
    pair = [recorded(fast, 48_000), recorded(slow, 12_000)]
    spec = common_spec(pair, ReadOptions())
    assert (spec.rate_hz, spec.band_limit_hz) == (12_000, 4800)
    first, second = (welch(conform(r, spec).samples[0, 200:-200])[1] for r in pair)
    np.testing.assert_allclose(first, second, rtol=0.01, atol=1e-8 * first.max())
    assert second[-8:].max() < 1e-7 * second.max()


def test_rates_that_agree_get_no_band_limit():
    rates = (26_400, 26_667, 26_900)
    spec = common_spec([recorded([0, 1], rate) for rate in rates], ReadOptions(channels=("x",)))
    assert spec == SignalSpec(26_667, "g", ("x",), ("x",), None)
    assert spec.reading(ReadOptions()).channels == ("x",)
    assert spec.reading(ReadOptions(channels=("2",))).channels == ("2",)


def test_a_slow_recording_serves_a_model_that_was_limited_to_its_band():
    slow = recorded(tones(8000, 1000), 8000)
    result = conform(slow, common_spec([slow], ReadOptions(), rate_hz=12_000))
    expected = tones(12_000, 1000)
    np.testing.assert_allclose(result.samples[0, 200:-200], expected[200:-200], atol=1e-4)


@pytest.mark.parametrize("rate_hz", [12_000, 25_600])
def test_nothing_leaks_across_a_gap_and_a_dead_sensor_stays_constant(rate_hz):
    levels = np.repeat([0.9, -4.7], rate_hz // 10)
    result = conform(recorded(levels, rate_hz, gaps=(rate_hz // 10,)), LIMITED)
    assert result.gaps == (1200,)
    np.testing.assert_array_equal(result.samples[0], np.repeat(np.float32([0.9, -4.7]), 1200))


@pytest.mark.parametrize("rate_hz", [12_000, 25_600, 48_000])
def test_blocks_give_the_samples_of_the_whole(rate_hz):
    noise = np.random.default_rng(1).standard_normal(9000)
    gaps = (3000, 3002, 6500)
    blocks = [
        recorded(noise[a:b], rate_hz, gaps=tuple(gap - a for gap in gaps if a <= gap < b))
        for a, b in pairwise([0, 5, 1234, 3000, 5001, 9000])
    ]
    whole = conform(recorded(noise, rate_hz, gaps=gaps), LIMITED)
    parts = list(conform_blocks(blocks, LIMITED))
    np.testing.assert_array_equal(np.hstack([part.samples for part in parts]), whole.samples)
    assert sum(len(part.gaps) for part in parts) == len(whole.gaps) == 3


def test_units_are_converted_and_channels_picked_by_name():
    recording = recorded([[1], [9.80665], [19.6133]], unit="m/s2", names=("z", "y", "x"))
    result = conform(recording, replace(SPEC, channel_names=("x", "y")))
    assert (result.names, result.unit) == (("x", "y"), "g")
    np.testing.assert_allclose(result.samples, [[2], [1]], rtol=1e-6)


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        (recorded([0, 1], None), "--rate"),
        (recorded([0, 1], 8000), "lacks the upper frequencies"),
        (recorded([0, 1], unit=None), "--unit g"),
        (recorded([0, 1], unit="V"), "does not convert"),
        (recorded([[0], [1]], names=("a", "b")), "--channel"),
    ],
)
def test_what_cannot_be_converted_soundly_is_refused(recording, message):
    with pytest.raises(InputError, match=message):
        conform(recording, SPEC)


def test_recordings_with_different_channels_have_no_common_signal():
    with pytest.raises(InputError, match=r"2 channel.*--channel"):
        common_spec([recorded([0]), recorded([[0], [1]], names=("a", "b"))], ReadOptions())


@pytest.mark.parametrize("names", [("Z", "Y", "X"), ("acc_z", "acc_y", "acc_x")])
def test_axes_are_matched_under_other_spellings(names):
    recording = recorded([[3], [2], [1]], names=names)
    result = conform(recording, replace(SPEC, channel_names=("x", "y", "z")))
    assert result.samples.ravel().tolist() == [1, 2, 3]
