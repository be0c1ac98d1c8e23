"""Pictures of results. Only the modules inside import matplotlib, which is an extra."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from games.kit.errors import UsageError, quoted
from solver.io.output_file import File, checked_path, replacing
from solver.runtime.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ".png", ".svg"
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a user's names are only text
    "svg.hashsalt": "solvox",  # the same picture gives the same file
}


def picture_path(file: File) -> Path:
    """Refuses a picture that could not be saved, before the work that it would show."""
    path = checked_path(file)
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"A plot's name must end in .png or .svg, unlike {quoted(path.name)}.")
    require("matplotlib", "plot")
    return path


def draw(module: str, result: object, file: File | None) -> "Figure":
    """The figure that one of the modules here makes of a result."""
    path = None if file is None else picture_path(file)
    with require("matplotlib", "plot").rc_context(_STYLE):
        figure: Figure = importlib.import_module(f"{__name__}.{module}").figure(result)
        if path:
            with replacing(path) as stream:
                kind = path.suffix.lower()[1:]
                figure.savefig(stream, format=kind, dpi=130, metadata={"Date": None})
    return figure
