"""The look that all figures share, and their way into the page."""

import base64
import io
import math
import warnings

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, GREY, FAINT, ACCENT = "#1f2933", "#7b8794", "#d9dee4", "#2166ac"
# Okabe and Ito's colours, which readers with colour blindness can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#8c6d31", "#444444"),
)
MARKERS = "os^DvP*X"
WIDTH = 10.5

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "text.usetex": False,
    "text.parse_math": True,
    "text.hinting": "none",
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "savefig.bbox": None,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "gdm",
    "svg.image_inline": True,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], GREY),
}

# Decorates a function that draws, and leaves the user's own matplotlib settings as they were.
styled = matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def colour(index: int) -> str:
    """Return a cluster's or a line's colour; grey for −1."""
    return GREY if index < 0 else COLOURS[index % len(COLOURS)]


def plain(text: object, most: int = 40) -> str:
    """Keep users' text from being read as a formula, or from crowding out the plot."""
    text = "".join(character if character.isprintable() else " " for character in str(text))
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return text.replace("$", r"\$")


def panels(
    count: int, height: float, *, columns: int = 4, width: float | None = None, **shared: bool
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes in even rows. `height` and `width` are one panel's."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    size = min(WIDTH, columns * (width or WIDTH)), rows * height
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel()  # type: ignore[call-overload]
    for index in range(count, len(grid)):
        grid[index].remove()
        grid[index - columns].tick_params(labelbottom=True)
    return figure, list(grid[:count])


def legend_below(figure: Figure, entries: dict, columns: int = 5) -> None:
    """Add one legend from labels and their artists."""
    labels = [plain(label, 70) for label in entries]
    figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns)


@styled
def as_image(figure: Figure) -> str:
    """Return the figure as the data URL of an SVG image, whose text the browser sets."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if engine := figure.get_layout_engine():
            # Left to savefig, the layout costs a whole extra drawing.
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
