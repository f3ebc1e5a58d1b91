"""`rotorwatch analyze`: find the ISO zone and the faulty part in one recording."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from rotorwatch.commands.options import Csv, Json, Report, with_machine_at_any_speed, with_reading
from rotorwatch.commands.output import print_json, print_table

if TYPE_CHECKING:
    from rotorwatch.analysis.channel import ChannelAnalysis
    from rotorwatch.analysis.results import Analysis
    from rotorwatch.physics import Machine
    from rotorwatch.physics.lines import Line
    from rotorwatch.recordings import ReadOptions

app = Typer()


def print_analysis(analysis: "Analysis") -> None:
    """The verdict first, then what it rests on, and what it leaves out."""
    print(analysis.verdict)
    print(f"Severity: {analysis.severity}.")
    if analysis.level:
        print(analysis.level)
    if speed := _speed(analysis):
        print(speed)
    for finding in analysis.findings:
        print(f"\n{finding.severity}: {finding.title} ({finding.confidence})\n  {finding.reason}")
    print()
    print_table(
        ["channel", "unit", "rms", "peak", "kurtosis", "mm/s", "zone", "finding"],
        map(_channel_row, analysis.channels),
        "<<>>>>",
    )
    if analysis.worst.state == "running":
        _print_evidence(analysis)
        _print_lines(analysis.worst)
    if analysis.changes:
        _print_changes(analysis)
    told = {each.reason for each in analysis.not_assessed}
    told |= {analysis.speed.doubt or ""} if analysis.speed_refined else set()
    if analysis.notes:
        print()
    for each in analysis.not_assessed:
        print(f"Not assessed: {each.what}. {each.reason}")
    for note in analysis.notes:
        if note not in told:
            print(f"Note: {note}")


def _speed(analysis: "Analysis") -> str | None:
    if not analysis.speed_refined:
        return "Speed not found." if analysis.machine.rpm is None else None
    if doubt := analysis.speed.doubt:
        return f"Speed taken as {analysis.machine.rpm:.1f} rpm. {doubt}"
    origin = f"found in the {analysis.speed.source}"
    if analysis.speed.source == "tachometer":
        origin = "from the tachometer"
    elif analysis.nominal_rpm:
        origin = f"refined from {analysis.nominal_rpm:g}"
    return f"Speed {analysis.machine.rpm:.1f} rpm, {origin}."


def _print_changes(analysis: "Analysis") -> None:
    print("\nSince the reference:")
    rows = [
        [
            f"{each.what} {each.component}".rstrip(),
            *(each.channel, f"{each.before:.3g}", f"{each.after:.3g}"),
            *(each.unit or "-", f"{each.db:+.1f}"),
        ]
        for each in analysis.changes
    ]
    print_table(["RMS of", "channel", "before", "now", "unit", "dB"], rows, "<<>><>")


def _channel_row(channel: "ChannelAnalysis") -> list[str]:
    return [
        channel.name,
        channel.unit or "-",
        f"{channel.rms:.4g}",
        f"{channel.peak:.4g}",
        _figure(channel.kurtosis, ".1f"),
        _figure(channel.velocity_rms_mm_s, ".2f"),
        channel.zone or "-",
        channel.fault or ("-" if channel.state == "running" else channel.state),
    ]


def _print_evidence(analysis: "Analysis") -> None:
    rows = []
    several = len({found.component for found in analysis.worst.evidence} - {""}) > 1
    for found in analysis.worst.evidence:
        if found.grade != "untested":
            part = f"{found.component}: {found.fault}" if several else found.fault
            row = [part, found.grade, _figure(found.due_hz or None, ".1f")]
            figures = (
                f"{found.line_hz:.1f} {found.harmonics} {found.height_db:.1f} {found.depth:.2f}"
            )
            rows.append(row + (["-"] * 4 if found.grade == "none" else figures.split()))
    if rows:
        low_hz, high_hz = analysis.worst.envelope.band
        print(f"\nEnvelope of {analysis.worst.name}, {low_hz:.0f} to {high_hz:.0f} Hz:")
        header = ["part", "evidence", "due Hz", "found Hz", "harmonics", "dB over noise", "depth"]
        print_table(header, rows, "<<>>>>>")


def _print_lines(channel: "ChannelAnalysis") -> None:
    if not channel.lines:
        return
    print(f"\nSpectrum of {channel.name} (- where no line stands out):")
    header = ["line", "Hz", f"peak {channel.unit or 'value'}"]
    rows = [[ln.name, f"{ln.hz:.2f}", _figure(ln.amplitude, ".3g")] for ln in channel.lines]
    if any(line.sidebands for line in channel.lines):
        header.append("sidebands, dB against the line")
        rows = [[*row, _sidebands(line)] for row, line in zip(rows, channel.lines, strict=True)]
    print_table(header, rows, "<>>")


def _sidebands(line: "Line") -> str:
    return "  ".join(
        f"{side.name}x: {20 * math.log10(side.amplitude / line.amplitude):.0f}"
        for side in line.sidebands
        if side.amplitude and line.amplitude
    )


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


@app.command()
@with_reading
@with_machine_at_any_speed
def analyze(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording.")],
    reading: "ReadOptions",
    machine: "Machine",
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier recording to compare with.")
    ] = None,
    tach: Annotated[
        str | None,
        Option(
            metavar="CHANNEL",
            help="A tachometer on the first shaft: pulses, a sine, or a list of pulse times.",
        ),
    ] = None,
    ppr: Annotated[int, Option(metavar="N", help="The tachometer's pulses a turn.")] = 1,
    report: Report = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Say what is wrong with a machine, and how badly, from one recording."""
    from rotorwatch.analysis import workflow

    found = workflow.analyze(file, machine, reading, reference=reference, tach=tach, ppr=ppr)
    if json:
        print_json(found.json())
    else:
        print_analysis(found)
    if csv or report:
        from rotorwatch.views.analysis import channel_table, write_analysis_report

        if csv:
            channel_table(found).write_csv(csv)
        if report:
            write_analysis_report(report, found)
