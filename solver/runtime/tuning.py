"""Sizes that a test shrinks, so that a small game takes the paths of a large one."""

from typing import NamedTuple


class Tuning(NamedTuple):
    #: Rows in a row group. A lookup decodes a whole group, and each adds to its part's footer.
    group_rows: int = 1 << 16
    #: `solve` reads every byte of a table up to this size, and only the sizes of a larger one.
    bytes_checked: int = 32 << 20
    #: Rows that a thread takes at once in a scan of a table.
    scan_rows: int = 1 << 21
    #: Among more rows, a sample is drawn by row numbers, and so differs from that of solvox 1.0.0.
    rows_scanned_for_sample: int = 1 << 27
    #: `metrics` follows every move of a game with up to so many, which takes under a minute.
    moves_followed: int = 150_000_000
    #: Its playouts stop early if they would look at more.
    moves_in_playouts: int = 500_000_000
    #: Plain Python gets through this many states in about the time that compiling takes.
    plain_states: int = 150_000
    #: `verify` takes a sample if every row would take longer.
    verify_seconds: float = 60
    #: An export of more rows says so first, and one of `rows_unasked` must be forced.
    rows_worth_a_notice: int = 100_000
    rows_unasked: int = 10_000_000
