"""Tables that only look like channels of a waveform: spectra, and one signal wrapped into rows."""

import numpy as np
import pytest
from scipy.io import savemat
from scipy.signal import hilbert, welch

from rotorwatch import InputError, read, summarize
from rotorwatch.simulation import SimulatedMachine

RATE = 12_000
SIGNAL = SimulatedMachine(RATE, condition="outer-race", severity=0.6, seed=1).generate(48_000)[0]
SWING = (SIGNAL - SIGNAL.mean()) / SIGNAL.std()
AXES = SimulatedMachine(RATE, 3, condition="unbalance", seed=2, gravity_g=0).generate(8192)
HISS = np.random.default_rng(0).standard_normal((3, len(SIGNAL)))
N = np.arange(len(SIGNAL))
KNOCK = 30 * (N > 20_000) * np.exp(-abs(N - 20_000) / 40) * np.sin(N)

HZ, LINES = np.fft.rfftfreq(len(SIGNAL), 1 / RATE), np.fft.rfft(SIGNAL) / len(SIGNAL)
DENSITY = welch(SIGNAL, RATE, nperseg=4096)[1]
SPECTRA = {
    "magnitudes": abs(LINES),
    "rounded": abs(LINES).round(4),
    "both sides": abs(np.fft.fft(SWING)),
    "of hiss": abs(np.fft.rfft(HISS[0])),
    "powers": abs(LINES) ** 2,
    "decibels": 20 * np.log10(abs(LINES)),
    "decibels over a millionth": 120 + 20 * np.log10(abs(LINES)),
    "averaged": DENSITY,
    "averaged amplitudes": DENSITY**0.5,
    "averaged decibels": 10 * np.log10(DENSITY),
    "windowed decibels": 20 * np.log10(abs(np.fft.rfft(SWING[:4096] * np.hanning(4096)))),
    "averaged decibels over a millionth": 120 + 10 * np.log10(DENSITY),
    "decibels of few averages": 10 * np.log10(welch(SIGNAL[:8192], RATE, nperseg=4096)[1]),
    "three axes": abs(np.fft.rfft(AXES)),
}
WAVEFORMS = {
    "gravity": SIGNAL,
    "unsigned counts": (2048 + 100 * SWING).round(),
    "counts that clip": (512 + 400 * SWING).round().clip(0, 1023),
    "counts with a glitch": np.where(N == 900, 5120, 512 + 20 * SWING).round(),
    "from 0 to 1": (SWING - SWING.min()) / np.ptp(SWING),
    "the size of decibels": 5.6 * HISS[0] - 60,
    "settling": 3 * HISS[0] + 60 * np.exp(-N / 9000) - 250,
    "settling to a bias": SWING + 8 + 60 * np.exp(-N / 6000),
    "settling quickly": SWING + 8 + 200 * np.exp(-N / 1500),
    "settling from below": SWING - 60 * np.exp(-N / 6000),
    "an envelope": abs(hilbert(SWING)),
    "the envelope of hiss": abs(hilbert(HISS[0])),
    "the envelope of a knock": abs(hilbert(HISS[0] + KNOCK)),
    "rectified": abs(SWING),
    "a rectified knock": abs(HISS[0] + KNOCK),
    "slow, in decibels' range": 3 * HISS[0] + 20 * np.sin(N / 2000) - 60,
    "pulses": 5.0 * (N % 400 < 12) + abs(HISS[0]) / 20,
    "few pulses": 5.0 * (N % 20_000 < 90) + abs(HISS[0]) / 20,
    "clipped at zero": SWING.clip(0),
    "slow counts that clip": (300 + 300 * np.sin(N / 2500) + 80 * HISS[0]).round().clip(0),
    "beside a level": np.array([SWING, abs(HISS[0]) * N]),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_an_unlabelled_spectrum_is_refused(tmp_path, name):
    np.save(npy := tmp_path / "a.npy", SPECTRA[name])
    savemat(mat := tmp_path / "a.mat", {"data": SPECTRA[name]})
    for path in (npy, mat):
        with pytest.raises(InputError, match=r"may be a spectrum.*--force"):
            read(path, rate=RATE)
    assert read(npy, force=True).length == SPECTRA[name].shape[-1]


@pytest.mark.parametrize("name", WAVEFORMS)
def test_a_waveform_on_one_side_of_zero_is_no_spectrum(name):
    samples = np.atleast_2d(WAVEFORMS[name])
    np.testing.assert_array_equal(read(samples, rate=RATE).samples, np.float32(samples))


def test_a_column_of_times_outweighs_the_shape(tmp_path):
    levels = SPECTRA["magnitudes"]
    table = np.c_[np.arange(len(levels)) / RATE, levels]
    np.savetxt(path := tmp_path / "a.csv", table, delimiter=",", header="time (s),x", comments="")
    np.testing.assert_array_equal(read(path).samples[0], np.float32(levels))


def test_a_spectrum_beside_its_frequencies_is_refused_without_a_rate(tmp_path):
    np.savetxt(path := tmp_path / "a.csv", np.c_[HZ, abs(LINES)], delimiter=",")
    for reader in (read, summarize):
        with pytest.raises(InputError, match="may be a spectrum"):
            reader(path)


@pytest.mark.parametrize(
    "table",
    [
        np.c_[HZ, LINES.real, LINES.imag],
        np.c_[HZ, abs(LINES), np.angle(LINES)][:4000],
        np.c_[HZ[:400] * 10, np.convolve(SPECTRA["averaged decibels"], np.hanning(15))[50:450] / 7],
    ],
)
def test_an_axis_of_frequencies_is_no_clock(table):
    with pytest.raises(InputError, match="column 1 rises like a frequency"):
        read(table, rate=RATE)


@pytest.mark.parametrize("step", [1, 1000 / RATE, 1 / RATE])
def test_a_clock_that_happens_to_end_at_half_the_rate_is_one(step):
    rows = np.arange(min(round(RATE / 2 / step), 80_000))
    assert read(np.c_[rows * step, np.resize(SWING, len(rows))], rate=RATE).length == len(rows)


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("signal", [SIGNAL, np.convolve(HISS[0], np.hanning(99), "same")])
def test_one_signal_with_few_samples_to_a_line_is_refused(tmp_path, signal, width):
    table = signal.reshape(-1, width)
    np.savetxt(text := tmp_path / "a.csv", table, "%.5f", ",")
    np.savetxt(short := tmp_path / "b.csv", table[:3000], "%.5f", ",", footer="1.0", comments="")
    savemat(mat := tmp_path / "a.mat", {"data": table})
    for path in (text, short, mat):
        with pytest.raises(InputError, match=f"{width} samples to a line.*--force"):
            read(path)
    assert len(read(text, force=True).names) == width


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(
    ("rate", "rpm", "condition", "severity"),
    [(12_000, 600, "ball", 0.5), (12_000, 900, "cage", 0.8), (26_667, 600, "misalignment", 1.1)],
)
def test_so_is_one_of_hiss_with_few_impacts_or_slow_lines(rate, rpm, condition, severity, width):
    machine = SimulatedMachine(rate, 1, rpm, condition, severity, seed=3)
    with pytest.raises(InputError, match=f"{width} samples to a line"):
        read(machine.generate(96_000).reshape(-1, width))


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(
    "channels",
    [
        AXES / AXES.std(axis=1, keepdims=True),
        SWING + HISS / 50,
        np.array([SWING] * 3),
        np.array([np.roll(SWING, lag) for lag in range(3)]) + HISS / 10,
        np.sin(N / 60 + np.pi / 2 * np.arange(3)[:, None]) + HISS / 10,
        np.sin(N / 60) + HISS / 10,
        KNOCK + HISS,
        HISS,
    ],
    ids=["axes", "one housing", "copies", "delayed", "an orbit", "one tone", "one knock", "hiss"],
)
def test_channels_that_are_alike_are_not_one_signal(channels, width):
    assert len(read(channels[:width].T).names) == width
