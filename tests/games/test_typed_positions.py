"""Whatever solvox prints reads back, however people retype it; other text gets our own error."""

import contextlib
import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from games import PositionError, UsageError
from games.text.position import after, legal_moves, play_moves, start_position, write_position
from games.text.reading import read_position
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game, name_of

NAMES = [
    *CATALOGUE,
    "tictactoe:rows=1,cols=5",
    "tactox:rows=4,cols=1",
    "rubiks-magic:rows=3,cols=2",
    "winners-or-losers:mode=losers",
]
CHOICES = st.lists(st.integers(0, 999), max_size=20)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15)
game_named = functools.cache(load_game)


def play(game, choices):
    """The position that some choices lead to, and the names of the moves."""
    position, names = start_position(game), []
    for choice in choices:
        if moves := legal_moves(game, position.state):
            move = moves[choice % len(moves)]
            position = after(game, position, move)
            names.append(move.name)
    return position, names


def retypings(text, case_matters):
    board, _, rest = text.partition(" ")
    rows = board.split("/")
    layouts = [between.join(rows) for between in ("/", "|", " ", "\n", "\r\n", "", " / ", "\t")]
    layouts += [between.join(map(" ".join, rows)) for between in ("\n", "/")]
    layouts.append("\n".join("|" + "|".join(row) + "|" for row in rows))
    for layout in layouts:
        for empty in ".-_":
            typed = f"{layout} {rest}".replace(".", empty)
            yield from (typed, f"  {typed}\n", f'"{typed.strip()}"')
            if "." in board:
                yield typed.replace("O", "0")
            if not case_matters:
                yield typed.lower()


@pytest.mark.parametrize("name", NAMES)
@seeded
@given(choices=CHOICES)
def test_a_position_reads_back_however_it_is_typed(name, choices):
    game = game_named(name)
    position, _ = play(game, choices)
    for typed in retypings(write_position(game, position), name.startswith("rubiks")):
        assert read_position(game, typed) == position, typed


@pytest.mark.parametrize("name", NAMES)
@seeded
@given(choices=CHOICES)
def test_moves_read_back(name, choices):
    game = game_named(name)
    position, names = play(game, choices)
    for typed in names, " ".join(names), ", ".join(names).upper(), "\n".join(names).lower():
        assert play_moves(game, start_position(game), typed) == position


@seeded
@given(choices=CHOICES)
def test_gamesman_classics_form_is_read(choices):
    game = game_named("rubiks-magic")
    position, names = play(game, choices)
    board = game.format(position.state).translate(str.maketrans("XxOo.", "UDud-", "/"))
    assert read_position(game, f"{len(names) % 2 + 1}_{board}") == position


@pytest.mark.parametrize("name", ["quox", "tactox", "winners-or-losers"])
def test_x_moves_where_the_mover_is_left_out_and_makes_no_difference(name):
    game = game_named(name)
    position, _ = play(game, [1, 1])
    assert read_position(game, write_position(game, position).removesuffix(" X")) == position


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("tictactoe", "XXX/XX./...", "counts of marks are impossible"),
        ("tictactoe", "X../.../..", "8 cells given, 9 expected"),
        ("tictactoe", "X.../../...", "Row 1 has 4 cells, 3 expected"),
        ("tictactoe", "X../.Z./...", "'Z' is not a mark"),
        ("tictactoe", "X../.../... X", "it is O's turn"),
        ("tictactoe", None, "A position is text"),
        ("rubiks-magic", "1_U---------------", "player 2's turn"),
        ("connect-four:cols=4,rows=2", "X.../....", "an empty cell under it"),
        ("oddswins:cells=5", "O...X X", "from the left end"),
        ("winners-or-losers:cells=4", "XX..", "which mode"),
        ("winners-or-losers:cells=4", "X.X. losers", "no gap"),
        ("winners-or-losers:cells=4,mode=winners", "X... losers", "mode=winners"),
        pytest.param("tictactoe", "." * 70_000, "the limit is 65,536", id="long position"),
    ],
)
def test_a_bad_position_is_refused_with_the_cause(name, typed, words):
    with pytest.raises(PositionError) as caught:
        read_position(game_named(name), typed)
    assert words in str(caught.value)


@st.composite
def mistyped(draw, text):
    """Some text with a few edits, which gets further into a parser than noise does."""
    noise = st.text("XOxo0.-_/| \n12UDa+,=:") | st.text(max_size=3)
    for _ in range(draw(st.integers(0, 3))):
        first = draw(st.integers(0, len(text)))
        text = text[:first] + draw(noise) + text[first + draw(st.integers(0, 2)) :]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@seeded
@given(choices=CHOICES, data=st.data())
def test_any_text_gives_a_result_or_our_own_error(name, choices, data):
    game = game_named(name)
    position, names = play(game, choices)
    typed = data.draw(mistyped(write_position(game, position)) | st.text())
    with contextlib.suppress(PositionError):
        read = read_position(game, typed)
        assert read_position(game, write_position(game, read)) == read
    typed = data.draw(mistyped(" ".join(names)) | st.text())
    with contextlib.suppress(UsageError):
        reached = play_moves(game, start_position(game), typed)
        assert read_position(game, write_position(game, reached)) == reached


@settings(seeded, max_examples=300)
@given(data=st.data())
def test_any_name_gives_a_game_or_our_own_error(data):
    name = data.draw(
        st.sampled_from([*NAMES, "quixo:side=3", "connect-four:cols=4,line=3", "a.py"])
    )
    with contextlib.suppress(UsageError):
        game = load_game(data.draw(mistyped(name) | st.text()))
        assert load_game(name_of(game)).options == game.options
