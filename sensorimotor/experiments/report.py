"""Reports: one HTML page that needs no other file."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import imageio.v3 as imageio
import jinja2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from sensorimotor.experiments.figures import style

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    """The headings, and then the rows."""
    figures: Sequence[Figure | bytes | str] = field(default_factory=list)
    """Bytes are a GIF, and text is a data URL."""

    def to_dict(self) -> dict[str, Any]:
        """Return its fields as JSON values, with the figures rendered."""
        table = [list(map(str, row)) for row in self.table]
        figures = list(map(_embed, self.figures))
        return {"title": self.title, "text": self.text, "table": table, "figures": figures}


def render_report(title: str, summary: str, sections: Sequence[Section]) -> str:
    page = _TEMPLATES.get_template("report.html")
    return page.render(title=title, summary=summary, sections=sections, embed=_embed)


def animated(figure: Figure, show: Callable[[Any], None], frames: Iterable[Any]) -> bytes:
    """A GIF of a figure, which `show` changes for each frame."""
    canvas, pictures = FigureCanvasAgg(figure), []
    for frame in frames:
        show(frame)
        canvas.draw()
        figure.set_layout_engine("none")  # once laid out, it must not jitter
        pictures.append(np.array(canvas.buffer_rgba())[..., :3])
    return imageio.imwrite("<bytes>", pictures, extension=".gif", duration=200, loop=0)


def _embed(figure: Figure | bytes | str) -> str:
    if isinstance(figure, str):
        return figure
    if isinstance(figure, bytes):
        return "data:image/gif;base64," + base64.b64encode(figure).decode()
    image = io.BytesIO()
    with style():
        figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def format_number(value: float, digits: int = 3) -> str:
    return f"{value:.0f}" if abs(value) >= 999.5 else f"{value:.{digits}g}"


def format_estimate(mean: float, interval: Sequence[float] | None, factor: float = 1.0) -> str:
    ends = ", ".join(format_number(factor * end) for end in interval or ())
    return format_number(factor * mean) + (f" [{ends}]" if ends else "")
