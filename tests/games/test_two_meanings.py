"""One position or record reads as itself, or is refused with what would settle it."""

import json
from pathlib import Path

import numpy as np
import pytest

import solver
from games import LOSS, Game, Grid, PositionError, UsageError
from games.text.position import write_position
from games.text.reading import MoverError, read_position
from solver.cells import Boards
from solver.loading.spec import load_game
from solver.web.library import Library
from solver.web.scenes import line_of_play, scenes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
QUIXO, FOUR = "quixo:side=3", "connect-four:cols=4,rows=4"
DOTS, PONG = f"{EXAMPLES}/dots_and_boxes.py", f"{EXAMPLES}/pong_hau_ki.py"


def read(name, text):
    game = load_game(name)
    return write_position(game, read_position(game, text))


@pytest.mark.parametrize(
    ("game", "board"), [("oddswins", "XX........OOO"), (QUIXO, "X.O/.../X.."), (PONG, "X.XOO")]
)
def test_every_route_refuses_a_board_on_which_either_could_move(run, game, board):
    table, advice = solver.open_table(game), f"'{board} X' or '{board} O'"
    for call in (
        table.probe,
        table.key,
        lambda text: solver.query(game, text),
        lambda text: solver.query(game, text, from_here=True),
        lambda text: load_game(f"{game}{',' if game == QUIXO else ':'}start={text}"),
        lambda text: line_of_play(Library([game]).variant(game), "", "", "", None, text),
    ):
        with pytest.raises(PositionError) as caught:
            call(board)
        assert advice in str(caught.value)
        call(f"{board} O")
    for command in "query", "play":
        result = run(command, game, board)
        assert result.exit_code == 2 and advice in result.stderr
    (row,) = solver.query_batch(game, [board])
    assert row.value is None and "who moves" in row.error


@pytest.mark.parametrize(
    ("game", "typed", "meant"),
    [
        (QUIXO, ".../.../...", ".../.../... X"),
        (QUIXO, "X../.../...", "X../.../... O"),
        ("oddswins", "X...........O", "X...........O X"),
        ("oddswins", "XXXX........O", "XXXX........O O"),
        ("oddswins", "XXXXXXXOOOOOO", "XXXXXXXOOOOOO X"),
        ("quox", "X../.../...", "X../.../... X"),
    ],
)
def test_a_mover_may_be_left_out_if_only_one_could_move_or_it_is_all_the_same(game, typed, meant):
    assert read(game, typed) == meant


def test_a_last_cell_is_not_taken_for_the_mover():
    with pytest.raises(MoverError):
        read(QUIXO, "X . O / . . . / . . X")


def test_a_start_needs_its_mover_even_if_ordinary_play_would_tell():
    with pytest.raises(PositionError, match="who moves"):
        load_game(f"{QUIXO},start=X../.../...")
    assert load_game(f"{QUIXO},start=.../.../...").options == load_game(QUIXO).options


class Relay(Game):
    """Either player fills the next cell or two. The state holds the turn, which parse() needs."""

    def start(self):
        return 0

    def moves(self, state):
        return [(state ^ 1) + 2 * n for n in (1, 2) if state // 2 + n <= 4]

    def ending(self, state):
        return LOSS if state // 2 == 4 else None

    def format(self, state):
        return f"{'X' * (state // 2):.<4} {'XO'[state & 1]}"

    def parse(self, text):
        strip, mover = text.split()
        return 2 * strip.count("X") + "XO".index(mover)


def test_a_parser_that_insists_on_the_mover_gets_it():
    assert solver.query(Relay, cells=[1, 1, 0, 0], to_move="O").position == "XX.. O"


class Lenient(Relay):
    def parse(self, text):
        return super().parse(text if " " in text else f"{text} X")


def test_x_moves_if_the_table_shows_the_same_moves_and_values_for_both():
    assert solver.query(Lenient, "XX..").position == "XX.. X"
    with pytest.raises(MoverError):
        solver.query(Lenient, "XX..", from_here=True)


def test_a_claim_to_be_impartial_does_not_choose_the_mover():
    class Partisan(Lenient):
        impartial = True

        def moves(self, state):
            return super().moves(state)[: 1 if state == 5 else 2]

    with pytest.raises(MoverError):
        solver.query(Partisan, "XX..")


def test_a_table_tells_who_moves_far_from_the_start(run):
    board, table = ".../.O./OXO", solver.open_table(QUIXO)
    with pytest.raises(PositionError, match="No game reaches"):
        table.probe(f"{board} O")
    assert table.probe(board) == table.probe(f"{board} X")
    for answer in (
        solver.query(QUIXO, board),
        solver.query(QUIXO, cells=[0, 0, 0, 0, 2, 0, 2, 1, 2]),
        *solver.query_batch(QUIXO, [board]),
    ):
        assert answer.position == f"{board} X"
    assert run("query", QUIXO, board).exit_code == 0
    assert "X to move" in run("play", QUIXO, board, input="quit\n").stdout


@pytest.mark.slow
def test_the_cells_of_every_row_of_quixo_give_that_row_or_ask_for_the_mover():
    table, refused = solver.open_table(QUIXO), 0
    boards = Boards(table.game)
    for row in table:
        (cells,) = table.cells([row.key])
        assert boards.position(cells, table.position(row.key)[-1]).state == row.key
        try:
            read = boards.position(cells)
            # On a finished board neither player has a move, so X is taken.
            assert read.state == row.key or (row.remoteness == 0 and read.to_move == "X")
            assert table.cells([read.state]).tolist() == [cells.tolist()]
        except MoverError:
            refused += 1
    assert 0 < refused < len(table)


@pytest.mark.parametrize(
    ("cells", "keywords"),
    [
        ([1, 0, 2, 0, 0, 0, 1, 0, 0], {"to_move": "o"}),
        (np.array([[1.0, 0, -1], [0, 0, 0], [1, 0, 0]]), {"to_move": "O"}),
        ([["X", " ", "O"], [None, "", "."], ["x", "b", "-"]], {"to_move": "O"}),
        (list("X.0...X.."), {"to_move": "O"}),
        (["1", "0", "\u22121", "0", "0", "0", "1", "0", "0"], {"to_move": "O"}),
        ([1, -1, 0, -1, -1, -1, 1, -1, -1], {"marks": "-1,1,0", "to_move": 0}),
        ([2, 0, 1, 0, 0, 0, 2, 0, 0], {"marks": (0, 2, 1), "to_move": 1}),
        (list("r_y___r__"), {"marks": "_,r,y", "to_move": "y"}),
    ],
)
def test_cells_with_their_marks_and_mover(cells, keywords):
    answer = solver.query(QUIXO, cells=cells, **keywords)
    assert (answer.position, answer.value, answer.remoteness) == ("X.O/.../X.. O", "loss", 4)


BOARD = [1, 0, 2, 0, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("game", "keywords", "words"),
    [
        (QUIXO, {"cells": BOARD}, "to_move="),
        (QUIXO, {"cells": BOARD, "to_move": 1}, "give marks"),
        ("tictactoe", {"cells": BOARD, "to_move": "X"}, "it is O's turn"),
        ("tictactoe", {"cells": BOARD, "marks": "-1,1,0"}, "not among the marks"),
        ("tictactoe", {"cells": BOARD, "marks": "0,1,1.0"}, "a different sign"),
        ("rubiks-magic", {"cells": [0] * 16, "marks": "0,1,2"}, "5 signs"),
        ("tictactoe", {"cells": [1, 0, *[None] * 7]}, "give marks"),
        ("tictactoe", {"cells": ["X", *[0] * 8]}, "give marks"),
        ("tictactoe", {"cells": [1, "two", *[0] * 7]}, "the cell 'two'"),
        ("tictactoe", {"marks": "0,1,2"}, "goes with cells"),
        (QUIXO, {"to_move": "O"}, "with cells= or a position"),
    ],
)
def test_unclear_cells_are_refused(game, keywords, words):
    with pytest.raises(UsageError, match=words):
        solver.query(game, **keywords)


class Crowning(Game):
    """A counter of turns, with a mark that only its last position shows."""

    def __init__(self):
        self.grid = Grid(1, 2)

    def start(self):
        return 0

    def moves(self, state):
        yield state + 1

    def ending(self, state):
        return LOSS if state == 150 else None

    def format(self, state):
        return f"{self.grid.write(**{'K' if state == 150 else 'b': 1})} {state + 1}"

    def parse(self, text):
        board, _, count = text.partition(" ")
        self.grid.read(board, marks="bK")
        return int(count or 1) - 1


def test_a_mark_that_playouts_miss_has_its_number():
    assert solver.open_table(Crowning).cells([0, 150]).tolist() == [[[2, 0]], [[1, 0]]]
    assert solver.query(Crowning, cells=["b", ""]).position == "b. 1 X"


@pytest.mark.parametrize(("game", "number"), [(QUIXO, 1 << 30), (QUIXO, 1 | 1 << 9), (FOUR, 0)])
def test_a_number_that_is_no_state_has_no_cells(game, number):
    with pytest.raises(PositionError, match="not a key"):
        Boards(load_game(game)).decode([number])


@pytest.mark.parametrize("typed", ["X00/000/000", "000/000/000 O", "x,0,0,0,0,0,0,0,0"])
def test_zeros_that_could_be_the_empty_cells_are_refused(typed):
    with pytest.raises(PositionError, match="the letter O or an empty cell"):
        read("quox", typed)


@pytest.mark.parametrize(
    ("game", "typed", "meant"),
    [
        ("quox", "X0./.../...", "XX./.../... X"),
        ("quox", "XXX/XXX/XXX 0", "XXX/XXX/XXX O"),
        (PONG, "X.XOO 0", "X.XOO O"),
        ("tictactoe", "X0X/X00/0XX", "XOX/XOO/OXX"),
    ],
)
def test_a_zero_that_can_only_be_o_is_read(game, typed, meant):
    assert solver.query(game, typed).position == meant


@pytest.mark.parametrize(
    "words", [["2233 4"], ["2233", "4"], ["--moves", "2233 4"], ["--moves", "2233", "4"]]
)
def test_a_number_that_could_be_a_move_is_not_dropped_as_a_score(run, words):
    result = run("query", FOUR, *words)
    assert result.exit_code == 2 and "move" in result.stderr and not result.stdout


def test_a_review_drops_no_move_either():
    with pytest.raises(UsageError, match=r"22334\. Leave a score out, or write it \+4"):
        solver.review(FOUR, "2233 4")


NESTED = [[1, 2, 0], [0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "board", [NESTED, np.ravel(NESTED).tolist(), np.array([NESTED] * 2), np.array(NESTED, float)]
)
def test_probe_refuses_a_board_of_numbers(board):
    with pytest.raises(PositionError, match="cells="):
        solver.open_table("tictactoe").probe(board)


@pytest.mark.parametrize(
    "keys", [[0, 1, 2], [0, 1, 2, 16] + [0] * 5, [".../.../..."] * 9, np.reshape(NESTED, (-1, 1))]
)
def test_probe_takes_ordinary_keys(keys):
    assert set(solver.open_table("tictactoe").probe(keys).value.flat) == {"draw"}


def test_a_scored_games_values_count_the_lead(run):
    answer = json.loads(run("query", DOTS, "--moves", "b1 a2 c2 b3", "--json").stdout)
    assert (answer["value"], answer["lead"], answer["margin"]) == ("draw", 1, -1)
    for move in answer["moves"]:
        assert move["value"] == ["loss", "draw", "win"][np.sign(1 + move["margin"]) + 1]
    assert "O to move draws, from 1 ahead now." in str(solver.review(DOTS, "b1 a2 c2 b3"))


def test_the_words_say_when_earlier_points_are_not_known():
    played = solver.query(DOTS, moves="b1 a2 c2 b3", line=True)
    alone = solver.query(DOTS, played.position)
    assert (alone.value, alone.lead) == ("loss", None)
    assert str(alone).startswith("O to move loses by 1 point from here on")
    assert "from here on" in str(solver.query(DOTS, played.line_positions[-1]))
    for moves in played.line[:2], played.line:
        assert "from the position given" in str(solver.query(DOTS, played.position, moves=moves))
    assert str(solver.query(DOTS)) == "X to move wins by 2 points"


def test_the_explorer_remembers_that_earlier_points_are_not_known():
    played = solver.query(DOTS, moves="b1 a2 c2 b3")
    variant = Library([DOTS]).variant(DOTS)
    scene = line_of_play(variant, "", "", "", None, played.position)["plies"][0]["scene"]
    assert "from here on" in scene["verdict"]
    later = scenes(variant, scene["position"], "d1", None, 0, scene["partial"])["scene"]
    assert "from the position given" in later["verdict"]
