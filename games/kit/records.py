"""Games written as a run of column numbers, as Connect Four solvers and their test sets have it."""

import re

_RECORD = re.compile(r"([1-9]+)(?:\s+([-+]?[0-9.]{1,3}))?")


def columns_played(text: str, cols: int, rows: int) -> str | None:
    """The digits of a record such as `4453`, without any score after it. None for other text.

    What could as well be more moves, as in `4 4` or `44 53`, is not taken for a score.
    """
    record = _RECORD.fullmatch(text.strip())
    if record is None or cols > 9:
        return None
    digits, score = record[1], record[2] or ""
    if score.isdigit() and score != "0" and (len(digits) == 1 or 2 * int(score) > cols * rows + 1):
        return None
    return digits
