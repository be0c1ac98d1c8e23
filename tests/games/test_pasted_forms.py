"""Positions and moves as other programs write them give the same result as clean ones."""

import random

import pytest

import solver
from games import Game, PositionError, UsageError
from games.text.position import after, legal_moves, play_moves, start_position, write_position
from games.text.reading import read_position
from solver.cli.output import board_text
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game, name_of

NAMES = [*CATALOGUE, "tictactoe:rows=1,cols=5", "tactox:rows=4,cols=1", "tictactoe:blocked=b2"]
CLEAN = "XO./.X./..."


def random_games(name):
    """Every position of a few seeded games, with the moves that led to it."""
    game, chance = load_game(name), random.Random(name)
    for _ in range(3):
        position, names = start_position(game), []
        while len(names) < 20 and (moves := legal_moves(game, position.state)):
            move = chance.choice(moves)
            position, names = after(game, position, move), [*names, move.name]
            yield game, position, names


def drawings(rows):
    yield "\n".join(" | ".join(row) for row in rows)
    yield "\n---+---+---\n".join(" " + " | ".join(row) + " " for row in rows)
    yield "\n___|___|___\n".join(" " + " | ".join(row) + " " for row in rows)
    framed = ["| " + " | ".join(row) + " |" for row in rows]
    yield "\r\n+---+\r\n".join(["", *framed, ""])
    yield " +---+ ".join(["", *framed, ""])  # as a text box takes it
    yield "\n\u251c\u2500\u253c\u2500\u2524\n".join(framed).replace("|", "\u2502")
    yield "/".join(rows)
    yield "".join(rows)
    yield ",".join("".join(rows).replace(" ", "b")) + ",positive"


@pytest.mark.parametrize("name", NAMES)
def test_the_board_that_solvox_draws_reads_back(name):
    for game, position, _ in random_games(name):
        drawn = board_text(write_position(game, position), game)
        for pasted in drawn, drawn.strip(), " ".join(drawn.split()), f"{drawn}\n":
            assert read_position(game, pasted) == position, pasted


@pytest.mark.parametrize("name", NAMES)
def test_the_movers_prefix_and_numbered_moves(name):
    for game, position, names in random_games(name):
        board = game.format(position.state).removesuffix(f" {position.to_move}")
        typed = f"{' XO'.index(position.to_move)}_{board.replace('/', '').replace('.', '-')}"
        assert read_position(game, typed) == position, typed
        pairs = [" ".join(names[i : i + 2]) for i in range(0, len(names), 2)]
        for gap in ". ", ".", ") ":
            record = " ".join(f"{n}{gap}{pair}" for n, pair in enumerate(pairs, 1))
            assert play_moves(game, start_position(game), f"{record} 1-0") == position
        for listed in str(names), str(tuple(names)), "; ".join(names):
            assert play_moves(game, start_position(game), listed) == position


@pytest.mark.parametrize("name", ["tictactoe", "wildox", "rubiks-magic", "blox:rows=2,cols=5"])
def test_ruled_spaced_and_listed_boards(name):
    for game, position, _ in random_games(name):
        for drawn in drawings(game.format(position.state).replace(".", " ").split("/")):
            assert read_position(game, drawn) == position, drawn


@pytest.mark.parametrize(
    "typed",
    [
        "2_xo--x----",
        "_X_|_O_|___\n___|_X_|___\n   |   |   ",
        "   |   |\n X | O |\n___|___|___\n   |   |\n   | X |\n___|___|___\n   |   |\n   |   |",
        "-----\n|XO |\n| X |\n|   |\n-----",
        "XO / X /    O",
        f"{CLEAN} (O to move)",
        "x;o;;;x;;;;",
        "0,x,o,b,b,x,b,b,b,b",
        "7,x,o,b,b,x,b,b,b,b,0",
        "lost,x,o,b,b,x,b,b,b,b,-1,",
        "x0-/_x_/---",
        "XO.,.X.,...",
        '["XO.", ".X.", "..."]',
        "  A B C\n1 X O .\n2 . X .\n3 . . .",
    ],
)
def test_other_forms_of_one_board(typed):
    game = load_game("tictactoe")
    assert write_position(game, read_position(game, typed)) == CLEAN


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("tictactoe", "1_xo--x----", "it is O's turn, but '1_xo--x----' says X"),
        ("quixo:side=3", "1_X........ O", "it is O's turn"),
        ("connect-four", "2.233E+03", "A spreadsheet may change"),
        ("connect-four", "2233.0", "run together as in 4453"),
        ("tictactoe", "XO. .X. .", "7 cells given"),
        ("tictactoe", "XO/ X/", "3 cells given"),
        ("tictactoe", "O,X,,,,,,,,", "10 fields could be cells"),
        ("tictactoe", ",X,O,,,X,,,,", "10 fields could be cells"),
        ("wildox:rows=3,cols=3", "0,x,b,b,b,b,b,b,b,0", "may be 'OX./.../...' or 'X../.../..O'"),
        ("tictactoe", "a b c 1 X O . 2 . X . 3 . .", "8 cells given"),
        ("connect-four:cols=3,rows=2,line=3", "x,o,x,o,o,x", "may be 'XOX/OOX' or 'OOX/XXO'"),
    ],
)
def test_what_is_unclear_is_refused(name, typed, words):
    with pytest.raises(PositionError) as caught:
        read_position(load_game(name), typed)
    assert words in str(caught.value)


def test_connect_four_listed_by_columns():
    game = load_game("connect-four:cols=4,rows=3,line=3")
    assert read_position(game, "x,o,b,x,b,b,b,b,b,b,b,b,win") == read_position(game, "112")


def test_a_move_keeps_its_own_number_in_a_numbered_record():
    with pytest.raises(UsageError, match="Cannot play move 3, 'b2'"):
        solver.query("tictactoe", moves="1. b2 a1 2. b2")


@pytest.mark.parametrize(("name", "record"), [("connect-four", "4 4 5."), ("oddswins", "1. 2. 3")])
def test_a_move_with_a_stop_is_not_dropped_as_a_number(name, record):
    game = load_game(name)
    with pytest.raises(UsageError, match=r"may be the move \d, or the number of a move"):
        play_moves(game, start_position(game), record)


@pytest.mark.parametrize("end", ["2.", "\u00bd-\u00bd"])
def test_the_end_of_a_numbered_record(end):
    assert solver.query("tictactoe", moves=f"1. b2 a1 {end}").position == "O../.X./..."


def test_a_board_of_numbers_is_told_to_use_cells():
    with pytest.raises(PositionError, match="cells="):
        solver.query("tictactoe", [[1, 2, 0], [0, 1, 0], [0, 0, 0]])


class Nim(Game):
    def __init__(self, heaps=(1, 2), order="1,2"):
        self.heaps, self.order = heaps, order


@pytest.mark.parametrize("given", [(3, 4, 5), [3, 4, 5], "3,4,5", "(3, 4, 5)", "3+4+5"])
def test_an_option_may_be_a_tuple_of_ints(given):
    game = Nim(heaps=given)
    assert (game.heaps, name_of(game)) == ((3, 4, 5), "Nim:heaps=3,4,5")
    assert load_game(game, misere=True).heaps == (3, 4, 5)
    with pytest.raises(UsageError, match="whole numbers"):
        Nim(heaps="3,x")


def test_options_with_commas_in_a_name(tmp_path):
    file = tmp_path / "take.py"
    file.write_text(
        "from games import LOSS, Game\n"
        "class Take(Game):\n"
        "    def __init__(self, takes=(1, 2), word='1'): self.takes, self.word = takes, word\n"
        "    def start(self): return 8\n"
        "    def moves(self, state): return [state - n for n in self.takes if n <= state]\n"
        "    def ending(self, state): return None if state else LOSS\n"
    )
    assert load_game(f"{file}:word=4,5,misere").word == "4,5"
    assert solver.solve(file).value == "win"
    assert solver.solve(f"{file}:takes=1,2,3").value == "loss"  # 8 is a multiple of 4
