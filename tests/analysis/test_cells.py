import random
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import solver
from solver.cells import Boards

KAYLES = f"{Path(__file__).parents[2]}/docs/examples/kayles.py:pins=5"
GAMES = [
    *("rubiks-magic", "rubiks-magic:rows=3,cols=7,blocked=b2", "tictactoe:blocked=a1", "wildox"),
    *("quox", "tactox:rows=5,cols=5,blocked=c3", "blox", "diox", "connect-four", "quixo"),
    *("oddswins", "winners-or-losers:mode=winners", KAYLES),
]


@pytest.mark.parametrize("name", GAMES)
def test_cells_show_what_the_text_shows(name):
    game, dice, states = solver.load_game(name), random.Random(1), []
    for _ in range(20):
        states.append(game.start())
        while game.ending(states[-1]) is None and len(states) < 400:
            states.append(dice.choice(list(game.moves(states[-1]))))
    marks = ".XxOo" if "magic" in name else ".I" if name == KAYLES else ".XO"
    expected = [
        [[f"{marks:9}#".index(c) for c in row] for row in text.split()[0].split("/")]
        for text in map(game.format, states)
    ]
    cells = Boards(game).decode(states)
    assert cells.dtype == np.int8 and cells.tolist() == expected


def test_a_board_of_numbers_is_a_position():
    table = solver.open_table("tictactoe")
    (board,) = table.cells([table.key("XO./.X./...")])
    assert solver.query("tictactoe", cells=board).remoteness == 4
    assert solver.query("tictactoe", cells=[1, -1, 0, 0, 1, 0, 0, 0, 0]).position == "XO./.X./..."
    assert solver.query(KAYLES, cells=[1, 1, 0, 1, 1]).value == "loss"
    for keys in {16}, iter([16]), np.array([16], object), np.array([16], np.uint64):
        assert table.cells(keys).tolist() == [[[0, 0, 0], [0, 1, 0], [0, 0, 0]]]
    assert table.cells([]).shape == (0, 3, 3)
    for bad in [1] * 8, [[1, 0, 0], [0, 0]], [3] + [0] * 8, [1, 1, 2, -1] + [0] * 5, ["X"] * 9:
        with pytest.raises(solver.PositionError):
            solver.query("tictactoe", cells=bad)
    for bad in [-1], [1.5], [1 << 70], [1 | 1 << 9], [1 << 18]:
        with pytest.raises(solver.PositionError):
            table.cells(bad)


def test_an_export_has_a_column_for_each_cell(run, tmp_path):
    assert run("export", "tictactoe", "--cells", "-o", tmp_path / "a.parquet").exit_code == 0
    names = [col + row for row in "123" for col in "abc"]
    rows = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert len(rows) == 765
    assert all("".join(map(row.get, names)) == row["position"].replace("/", "") for row in rows)
    assert solver.export("tictactoe", cells=True).to_arrow().to_pylist() == rows
