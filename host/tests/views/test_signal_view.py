"""Each control of a spectrum and of a waveform, operated in Chromium on sines of known size."""

import math
import re

import numpy as np
import pytest

import rotorwatch
from rotorwatch.physics import Machine
from rotorwatch.physics.catalogue import look_up
from rotorwatch.physics.train import Bearing, Shaft
from rotorwatch.recordings import Channel, Recording
from support.browsing import MARKUP, PHONE, browser, tab  # noqa: F401

# ruff: noqa: F811

RATE_HZ, MOTOR_HZ = 8192, 24.6
MESH_HZ, PUMP_HZ, STRAY_HZ = 23 * MOTOR_HZ, MOTOR_HZ * 23 / 61, 211.3
#: Velocity RMS in mm/s, by frequency.
SINES = {MOTOR_HZ: 2.0, MESH_HZ: 0.5, MESH_HZ + PUMP_HZ: 0.1, STRAY_HZ: 0.3}
KNOCK_S = 3.8
TIMES = "\N{MULTIPLICATION SIGN}"


def recording_of(seconds=4, speed=1.0, gain=1.0, names=("x", "y"), unit="g"):
    times = np.arange(seconds * RATE_HZ) / RATE_HZ
    radians = {2 * np.pi * hz * speed: mm_s for hz, mm_s in SINES.items()}
    g = sum(gain * v * math.sqrt(2) * w / 9806.65 * np.sin(w * times) for w, v in radians.items())
    rows = np.array([g, g / 2]) + np.random.default_rng(0).normal(0, 0.002, (2, len(g)))
    rows[0, round(KNOCK_S * RATE_HZ)] += 5
    return Recording(rows.astype(np.float32), RATE_HZ, tuple(Channel(n, unit) for n in names))


def train(motor="motor", bearing="6205"):
    shafts = (
        Shaft(motor, (Bearing(bearing, look_up("6205").orders),)),
        Shaft("pump", driven_by=motor, gear=(23, 61)),
    )
    return Machine(rpm=60 * MOTOR_HZ, shafts=shafts)


@pytest.fixture(scope="module")
def compared():
    """The reference ran 2% slower, and shook half as much."""
    return rotorwatch.analyze(recording_of(), train(), reference=recording_of(speed=0.98, gain=0.5))


@pytest.fixture
def view_of(tab, tmp_path):
    def show(analysis, title):
        rotorwatch.write_analysis_report(tmp_path / "a.html", analysis)
        tab.page.goto((tmp_path / "a.html").as_uri())
        tab.page.wait_for_selector("body.drawn")
        return View(tab.page, title)

    yield show
    assert tab.mishaps == []


class View:
    """One view, as its user meets it. What it shows is read from the plot itself."""

    def __init__(self, page, title):
        self.page, self.root = page, page.get_by_role("group", name=title, exact=True)
        self.canvas = self.root.locator(".canvas")

    def press(self, name, group=None):
        scope = self.root.get_by_role("group", name=group, exact=True) if group else self.root
        scope.get_by_role("button", name=name, exact=True).click()

    def range(self, axis="xaxis"):
        return self.canvas.evaluate(f"plot => plot.layout.{axis}.range")

    def lines(self, name):
        """The x and y of each trace of that name."""
        script = (
            "(plot, name) => plot.data.filter(t => t.name == name).map(t => [[...t.x], [...t.y]])"
        )
        return [np.array(each, float) for each in self.canvas.evaluate(script, name)]

    def marked(self, name):
        return np.unique(np.concatenate([[], *(x for x, _ in self.lines(name))]))

    def pixel(self, x, row=0):
        self.canvas.scroll_into_view_if_needed()
        box = self.canvas.locator(".nsewdrag").nth(row).bounding_box()
        low, high = self.range()
        return box["x"] + box["width"] * (x - low) / (high - low), box["y"] + box["height"] / 2

    def drag(self, low, high):
        start, end, before = self.pixel(low), self.pixel(high), self.range()
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        moved = "([plot, before]) => String(plot.layout.xaxis.range) != String(before)"
        self.page.wait_for_function(moved, arg=[self.canvas.element_handle(), before])

    def readings(self):
        return self.root.locator(".readout span:not(.muted)").all_inner_texts()


def number(text, before, after):
    return float(re.search(rf"{before}([\d.,-]+){after}", text)[1].replace(",", ""))


@pytest.mark.long
def test_a_spectrum_changes_its_axes_channels_and_marks(view_of, compared):
    view = view_of(compared, "Frequency spectrum")
    (hz, x), (_, y) = view.lines("signal")
    assert (x[hz > 10].max(), y[hz > 10].max()) == pytest.approx((2, 1), rel=0.02)
    assert view.range("yaxis") == view.range("yaxis2")
    view.press("y")
    ((hz, y),) = view.lines("signal")
    assert y[hz > 10].max() == pytest.approx(1, rel=0.02)
    view.press("x")

    def tallest(name):
        ((x, y),) = view.lines(name)
        y[x < 0.02 * x.max()] = -np.inf
        return x[y.argmax()], y.max()

    assert tallest("reference") == pytest.approx((0.98 * MOTOR_HZ, 1), rel=0.012)
    view.press("Orders of motor")
    assert tallest("signal")[0] == pytest.approx(1, rel=0.006)
    assert tallest("reference")[0] == pytest.approx(1, rel=0.006)
    view.press("Orders of pump")
    view.press("dB")
    assert tallest("signal") == pytest.approx((61 / 23, 6.02), rel=0.02)
    assert "dB re 1 mm/s RMS" in view.canvas.text_content()
    view.press("Alone")
    assert view.lines("reference") == []
    for name in ("Hz", "Linear", "Acceleration"):
        view.press(name)
    mesh_g = 0.5 * math.sqrt(2) * 2 * math.pi * MESH_HZ / 9806.65
    assert tallest("signal") == pytest.approx((MESH_HZ, mesh_g), rel=0.02)

    view.press("1 kHz")
    assert view.range() == [0, 1000]
    for pressed in view.root.locator(".marks [aria-pressed=true]").element_handles():
        pressed.click()
    assert len(view.marked("harmonics")) == 0
    view.press("mesh")
    assert view.marked("harmonics") == pytest.approx([MESH_HZ], rel=0.001)
    sidebands = [MESH_HZ + k * hz for k in (-3, -2, -1, 1, 2, 3) for hz in (MOTOR_HZ, PUMP_HZ)]
    assert view.marked("sidebands") == pytest.approx(sorted(sidebands), rel=0.001)
    view.press("mesh")
    view.press("outer race")
    assert view.marked("harmonics") == pytest.approx(3.585 * MOTOR_HZ * np.arange(1, 5), rel=0.002)


@pytest.mark.long
def test_zooming_rescales_and_the_cursor_snaps_to_a_peak(view_of, compared):
    view = view_of(compared, "Frequency spectrum")
    mouse, first = view.page.mouse, view.range()
    mouse.move(*view.pixel(STRAY_HZ + 4, row=1))
    (text,) = view.readings()
    assert re.fullmatch(rf"y · 211.3 Hz · 8.58[89]{TIMES} motor · .* · unexplained", text)
    assert number(text, "", " mm/s RMS") == pytest.approx(0.15, rel=0.02)

    assert view.range("yaxis")[1] > 2
    view.drag(520, 620)
    assert view.range() == pytest.approx([520, 620], abs=2)
    assert 0.5 < view.range("yaxis")[1] < 0.65
    assert view.readings() == [] or "Δ" not in view.readings()[-1]
    mouse.click(*view.pixel(MESH_HZ - 0.5))
    mouse.move(*view.pixel(MESH_HZ + PUMP_HZ + 0.5))
    pinned, beside = view.readings()
    assert pinned.endswith("1x motor gear (23:61) mesh")
    assert "mesh + 1x pump" in beside
    assert number(beside, "Δ ", " Hz") == pytest.approx(PUMP_HZ, abs=0.06)

    view.press("Zoom in")
    assert view.range() == pytest.approx([MESH_HZ - 25, MESH_HZ + 25], abs=1)
    view.press("Move right")
    assert view.range()[0] == pytest.approx(MESH_HZ, abs=0.1)
    view.press("Move left")
    view.press("Zoom out")
    assert view.range() == pytest.approx([MESH_HZ - 50, MESH_HZ + 50], abs=2)
    mouse.dblclick(*view.pixel(MESH_HZ), delay=20)
    assert view.range() == first

    mouse.click(*view.pixel(STRAY_HZ))
    view.press("harmonics", group="Cursor")
    assert np.isclose(view.marked("harmonics"), 3 * STRAY_HZ, atol=0.1).any()
    view.root.locator(".stage").press("ArrowRight")
    assert STRAY_HZ < number(view.readings()[0], "", " Hz") < STRAY_HZ + 20
    view.root.locator(".stage").press("Escape")
    assert view.readings() == []


@pytest.mark.long
def test_a_waveform_zooms_to_its_true_samples_or_says_that_it_cannot(view_of):
    recording = recording_of(seconds=60)
    true = recording.samples[0] - recording.samples[0].mean()
    view = view_of(rotorwatch.analyze(recording, train()), "Time waveform")
    outline = view.root.locator(".outline")
    assert outline.is_visible()
    assert view.range("yaxis")[1] > 4.5
    for name in (f"Transient at {KNOCK_S:.2f} s", "4 turns"):
        view.press(name)
        for _ in range(2 * (name == "4 turns")):
            view.press("Zoom in")
        (times, samples), _ = view.lines("signal")
        np.testing.assert_allclose(samples, true[np.rint(times * RATE_HZ).astype(int)], atol=1e-5)
        assert not outline.is_visible()
        flagged = view.canvas.locator(".annotation").count()
        assert (flagged, view.range("yaxis")[1] > 4.5) == (
            (0, False) if name == "4 turns" else (1, True)
        )
    assert np.diff(times) == pytest.approx(1 / RATE_HZ)
    view.press("Whole")
    view.page.mouse.move(*view.pixel(KNOCK_S + 0.3))
    assert view.readings()[0].startswith("x · 3.8000 s · ")


@pytest.mark.long
def test_on_a_phone_a_tap_sets_the_cursor_and_names_stay_text(browser, tmp_path):
    recording = recording_of(names=(MARKUP, "<b>%{y}</b>"), unit="<i>u</i>")
    analysis = rotorwatch.analyze(recording, train(f"m{MARKUP}", f"b{MARKUP}"))
    rotorwatch.write_analysis_report(tmp_path / "a.html", analysis)
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "a.html").as_uri())
        page.wait_for_selector("body.drawn")
        view = View(page, "Frequency spectrum")
        view.press("1 kHz")
        view.press(f"Orders of m{MARKUP}")
        page.touchscreen.tap(*view.pixel(23.3))
        (text,) = view.readings()
        assert text.startswith(f"{MARKUP} · 565.8 Hz")
        assert text.endswith(f"<i>u</i>, peak · 1x m{MARKUP} gear (23:61) mesh")
        assert "<i>u</i>, peak" in view.canvas.text_content()
        assert f"bearing b{MARKUP}" in view.root.inner_text()
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
