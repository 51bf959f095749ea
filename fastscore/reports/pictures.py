"""Draw a plot as an image that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import NamedTuple

from matplotlib import style
from matplotlib.figure import Figure

from fastscore.plots.canvas import Axes
from fastscore.plots.lines_and_dots import MOST_NAMED

# In inches. The page is three thirds or two halves wide.
_THIRD, _HALF, _HEIGHT = 3.6, 5.4, 2.7
# With a fixed salt and no date, the same results give the same bytes.
_STYLE = {
    "figure.constrained_layout.w_pad": 0.1,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "fastscore",
    "axes.edgecolor": "0.4",
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Picture(NamedTuple):
    source: str
    description: str
    width: str


def picture(
    draw: Callable[..., Axes], description: str, *, wide: bool = False, rows: int = 0, whole_height: float = 0
) -> Picture:
    """`rows` is the number of groups, for a plot that gives each a row.

    A plot with a `whole_height` spans the page.
    """
    height = max(0.22 * rows + 0.9, 2.0) if 0 < rows <= MOST_NAMED else _HEIGHT
    size = (2 * _HALF, whole_height) if whole_height else (_HALF if wide else _THIRD, height)
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The text stays text, which the reader's browser sets with whatever font has the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, image = Figure(size, layout="constrained"), io.BytesIO()
        draw(ax=figure.add_subplot())
        figure.savefig(image, format="svg", dpi=144, metadata=_NO_METADATA)
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return Picture(source, description, "whole" if whole_height else "half" if wide else "third")
