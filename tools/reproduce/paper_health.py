"""Figures 12 to 14 of the KDE-KLID paper: health assessment on the IMS bearing run."""

import numpy as np

from rotorwatch.features.eemd import emd, envelope_spectra
from rotorwatch.health import HealthRun, assess_health
from rotorwatch.physics import BearingOrders, Machine
from rotorwatch.recordings import ReadOptions, list_snapshots, read_with
from tools.reproduce.report import Report, new_figure, percent

RATE_HZ = 20480
READING = ReadOptions(rate_hz=RATE_HZ, unit="g", channels=("1",))
MACHINE = Machine(rpm=2000, orders=BearingOrders(7.093, 8.907, 4.201, 0.4433))
BPFO_HZ = 7.093 * 2000 / 60
BASELINE = 200
#: What the paper reports, counting snapshots from 1.
PAPER_COMPONENTS, PAPER_ALARM, PAPER_LINE_HZ = 10, 680, 236.3
IMFS, SHOWN_S, SHOWN_HZ = 4, 0.1, 1000


def run(report: Report) -> None:
    report.heading("KDE-KLID health assessment (Figures 12 to 14)")
    report.text(
        "Bearing 1 of IMS test 2 (Lee, Qiu, Yu, Lin and Rexnord; NASA Prognostics Data "
        "Repository). The paper's panels for test 1 are not reproduced, since that test is not "
        f"among the recordings. The baseline is the first {BASELINE} snapshots. The paper gives "
        "neither its window nor its baseline, and its list of 95 features is assumed."
    )
    folder = report.data / "ims"
    paper = assess_health(folder, BASELINE, READING, MACHINE, features="eemd")
    standard = assess_health(folder, BASELINE, READING, MACHINE)
    _importance(report, paper)
    _index(report, paper, standard)
    _envelopes(report)


def _importance(report: Report, run: HealthRun) -> None:
    (components,) = run.components
    shares = 100 * components.importance
    numbers = np.arange(1, len(shares) + 1)
    figure = new_figure()
    axes = figure.subplots()
    axes.bar(numbers, shares, label="each")
    axes.plot(numbers, np.cumsum(shares), color="C1", label="cumulative")
    axes.axhline(90, color="grey", linestyle=":")
    axes.set(xlabel="Principal component", ylabel="Share of the variance (%)")
    axes.legend()
    report.heading("Figure 12: importance of the principal components")
    report.figure(
        "figure-12",
        figure,
        f"{len(components.axes)} components hold 90% of the variance; the paper has "
        f"{PAPER_COMPONENTS}. Here the first {PAPER_COMPONENTS} hold "
        f"{percent(components.importance[:PAPER_COMPONENTS].sum())}%. They are fitted on the "
        "healthy baseline alone, so that no verdict uses the future.",
    )


def _index(report: Report, paper: HealthRun, standard: HealthRun) -> None:
    figure = new_figure()
    axes = figure.subplots()
    rows = []
    for name, run, colour in (("95 EEMD features", paper, "C0"), ("node features", standard, "C1")):
        index, limit = run.trends.ikl[:, 0], run.trends.ikl_limit[:, 0]
        axes.semilogy(index, color=colour, label=name)
        axes.semilogy(limit, color=colour, linestyle=":", label="its limit")
        over = np.flatnonzero(index > limit)
        rows.append([name, over[0] if len(over) else "never", run.first_alarm, run.fault])
    axes.axvline(standard.first_alarm or np.nan, color="C3", label="alarm")
    axes.axvline(PAPER_ALARM - 1, color="grey", linestyle="--", label="the paper's alarm")
    axes.set(xlabel="Snapshot (10 minutes apart)", ylabel="Integrated KLID (nats)")
    axes.legend()
    report.heading("Figure 13: the health index")
    report.figure("figure-13", figure, "The scale is logarithmic: the index does not saturate.")
    rows.append(["the paper", PAPER_ALARM - 1, PAPER_ALARM - 1, "outer-race"])
    report.table("figure-13", ["index", "first over its limit", "first alarm", "part"], rows)


def _envelopes(report: Report) -> None:
    path = list_snapshots(report.data / "ims")[PAPER_ALARM - 1]
    imfs = emd(read_with(path, READING).samples[0], imfs=IMFS)[:IMFS]
    frequencies_hz, amplitudes = envelope_spectra(imfs, RATE_HZ)
    shown, samples = frequencies_hz <= SHOWN_HZ, int(SHOWN_S * RATE_HZ)
    figure = new_figure(height_in=7)
    grid = figure.subplots(IMFS, 2, sharex="col")
    for number, (wave, spectrum) in enumerate(grid):
        wave.plot(np.arange(samples) / RATE_HZ, imfs[number, :samples], linewidth=0.5)
        wave.set(ylabel=f"IMF {number + 1} (g)")
        for harmonic in range(1, 5):
            spectrum.axvline(harmonic * BPFO_HZ, color="C3", linestyle=":", linewidth=0.8)
        spectrum.plot(frequencies_hz[shown], amplitudes[number, shown], linewidth=0.7)
        spectrum.set(ylabel="Envelope (g)")
    grid[-1, 0].set(xlabel="Time (s)")
    grid[-1, 1].set(xlabel="Frequency (Hz)")
    line_hz = frequencies_hz[np.argmax(amplitudes[0, shown])]
    report.heading(f"Figure 14: IMFs and their envelope spectra at the {PAPER_ALARM}th snapshot")
    report.figure(
        "figure-14",
        figure,
        f"The first IMF's highest line is at {line_hz:.0f} Hz; the paper finds {PAPER_LINE_HZ} Hz. "
        f"Dotted lines mark the outer race's {BPFO_HZ:.1f} Hz and its harmonics.",
    )
