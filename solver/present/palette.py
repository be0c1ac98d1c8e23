"""The colour of each value, in plots and in notebooks. None is a result that chance decides."""

# From Okabe and Ito's palette for colour-blind readers. They differ in lightness too.
COLOURS = {"win": "#0072b2", "draw": "#bbbbbb", "loss": "#e69f00", None: "#cc79a7"}


def ink(value: str | None) -> str:
    """The colour of text on a value's colour."""
    return "white" if value == "win" else "black"
