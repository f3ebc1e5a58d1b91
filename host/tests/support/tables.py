"""Short tables of noise for the readers' tests."""

import numpy as np

ROWS = 600
N = np.arange(ROWS)
X, Y, Z = np.random.default_rng(0).standard_normal((3, ROWS)).round(4)


def write_table(path, heading, form, *columns, tail="", encoding="utf-8"):
    """`form` formats a row."""
    rows = "".join(form.format(*row) + "\n" for row in zip(*columns, strict=False))
    path.write_bytes(f"{heading}\n{rows}{tail}".lstrip("\n").encode(encoding))
    return path


def assert_holds(recording, *signals, gaps=()):
    np.testing.assert_array_equal(recording.samples, np.float32(signals))
    assert recording.gaps == gaps
