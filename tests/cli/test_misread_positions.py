"""A position or a batch is never silently read as another."""

import io

import pytest

import solver
from games import LOSS, Game, PositionError
from games.text.position import write_position
from games.text.reading import read_position

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
QUIXO, BOARD = "quixo:side=3", "X.O/.../X.."


class Slide(Game):
    """A counter moves one or two cells to the right. Its parser ignores spaces and length."""

    def start(self):
        return 16

    def moves(self, state):
        yield from (state >> step for step in (1, 2) if state >> step)

    def ending(self, state):
        return LOSS if state == 1 else None

    def format(self, state):
        return format(state, "05b")

    def parse(self, text):
        return int("".join(text.split()), 2)


class Heaps(Slide):
    """Only its notation matters: three heaps, which the parser sorts."""

    def format(self, state):
        return " ".join(f"{state:03}")

    def parse(self, text):
        return int("".join(sorted(text.replace(",", " ").split()[:3], reverse=True)))


class Row(Slide):
    """Four cells, of which a short text leaves the first ones X."""

    def format(self, state):
        return f"{state:04b}".translate(str.maketrans("01", "XO"))

    def parse(self, text):
        return int(text.upper().translate(str.maketrans("XO", "01", " ")), 2)


@pytest.mark.parametrize(
    ("game", "typed", "state", "mover"),
    [
        (Slide, "0 1 0 0 0", 8, "X"),
        (Slide, "0100 0", 8, "X"),
        (Slide, "1 0", 2, "X"),
        (Slide, "0 1 0 0 0 O", 8, "O"),
        (Slide, "01000 0", 8, "O"),
        (Heaps, "1 2 0", 210, "X"),
        (Heaps, "2, 1, 0", 210, "X"),
        (Heaps, "0 1 2 0", 210, "O"),
        (Row, "X O X O", 5, "X"),
        (Row, "x o o x", 6, "X"),
        (Row, "X O X O O", 5, "O"),
        (Row, "XOXO X", 5, "X"),
    ],
)
def test_a_last_mark_is_the_mover_only_if_the_board_is_whole_without_it(game, typed, state, mover):
    assert read_position(game(), typed)[:2] == (state, mover)


def test_text_that_reads_both_ways_is_refused():
    with pytest.raises(PositionError, match="'XXOO X' or 'XXXO O'"):
        read_position(Row(), "O O")


def test_a_game_may_declare_that_its_last_word_is_not_the_mover():
    class Coins(Row):
        def start(self):
            return 0

        def moves(self, state):
            yield from (state ^ 1, state ^ 3)

        def format(self, state):
            return " ".join(super().format(state))

        def mover(self, state):
            return None

    for mover in "XO":
        position = read_position(Coins(), f"X X X O {mover}")
        assert position[:2] == (1, mover)
        assert write_position(Coins(), position) == f"X X X O {mover}"


def answers(game, text, **keywords):
    return list(solver.query_batch(game, io.BytesIO(text.encode()), **keywords))


@pytest.mark.parametrize(
    "text",
    [
        f"position,to_move\n{BOARD},O\n{BOARD},X\n{BOARD} X,",
        f"To Move;id;Position\no;1;{BOARD}\nx;2;{BOARD}\n;3;{BOARD} X",
        f'position\tmover\n"{BOARD} O"\t"O"\n{BOARD}\t X\n{BOARD} X',
        f"position,note\nposition,to_move\n{BOARD},O\nposition,note\n{BOARD} X,O\n{BOARD} X,",
    ],
)
def test_the_to_move_column_says_who_moves(text):
    found = [(a.position[-1], a.value, a.remoteness) for a in answers(QUIXO, text)]
    assert found == [("O", "loss", 4), ("X", "win", 1), ("X", "win", 1)]


@pytest.mark.parametrize(
    ("game", "row", "words"),
    [
        (QUIXO, f"{BOARD} X,O", "to_move says O"),
        (QUIXO, f"{BOARD} O,X", "to_move says X"),
        (QUIXO, f"{BOARD},2", "X or O, not '2'"),
        ("tictactoe", "X../.../...,X", "to_move says X"),
        ("quox", "X../.../... X,O", "to_move says O"),
        ("oddswins:cells=5", "X.... O,X", "to_move says X"),
    ],
)
def test_a_mover_that_disagrees_is_an_error(game, row, words):
    (answer,) = answers(game, f"position,to_move\n{row}")
    assert answer.value is None and words in answer.error


@pytest.mark.parametrize("game", ["quox", "oddswins:cells=5", "quixo:side=2", "tictactoe"])
def test_an_export_reads_back_with_the_mover_in_its_column_alone(game):
    rows = solver.export(game)
    lines = (f"{row.position.removesuffix(' ' + row.to_move)},{row.to_move}" for row in rows)
    found = answers(game, "\n".join(["position,to_move", *lines]))
    assert [(a.position, a.value) for a in found] == [(r.position, r.value) for r in rows]


def test_columns_that_may_name_the_mover_are_not_passed_over_in_silence():
    with pytest.raises(solver.UsageError, match="two columns"):
        answers(QUIXO, f"position,to_move,mover\n{BOARD},O,X")
    for text in f"position,turn\n{BOARD},O", f"position,to_move\n{BOARD},":
        assert "--mover-column" in answers(QUIXO, text)[0].error
