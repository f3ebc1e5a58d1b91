"""The colours of charts. static/look.css has the same for the text around them."""

INK = "#17212e"
MUTED = "#5b6777"
GRID = "#e8ecf1"
SIGNAL = "#1f5fa8"
GOOD = "#2a8a5b"
CAUTION = "#e09a12"
BAD = "#c62f35"

#: From the least to the most pressing, which decides what shows where snapshots share a pixel.
STATE_COLOURS = {
    "ok": GOOD,
    "learning": "#8fb4de",
    "stopped": "#b4bcc7",
    "changed": CAUTION,
    "sensor-fault": "#7c4dbe",
    "alarm": BAD,
}
