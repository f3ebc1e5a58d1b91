"""Where an experiment writes: a Markdown page, with its tables as CSV and its figures as PNG."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from rotorwatch.files import atomic_path, write_csv, write_text

FIGURE_DPI = 130


class Report:
    """One experiment's page, printed as it grows. `data` is the folder of recordings."""

    def __init__(self, data: Path, folder: Path) -> None:
        self.data = data
        self.folder = folder
        self._blocks: list[str] = []
        folder.mkdir(parents=True, exist_ok=True)

    def heading(self, title: str) -> None:
        """The first heading is the page's title."""
        self.text(f"{'##' if self._blocks else '#'} {title}")

    def text(self, paragraph: str) -> None:
        self._blocks.append(paragraph)
        print(paragraph, end="\n\n", flush=True)

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Cells are shown as `str` gives them."""
        body = list(rows)
        write_csv(self.folder / f"{name}.csv", header, body)
        lines = [header, ["---"] * len(header), *body]
        self.text("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        with atomic_path(self.folder / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=FIGURE_DPI)
        self.text(f"![{name}]({name}.png)\n\n{caption}".strip())

    def save(self) -> Path:
        page = self.folder / "README.md"
        write_text(page, "\n\n".join(self._blocks) + "\n")
        return page


def new_figure(width_in: float = 9.0, height_in: float = 4.0) -> Figure:
    """A figure that needs no display."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def percent(share: float) -> str:
    return f"{100 * share:.1f}"
