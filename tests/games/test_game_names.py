"""Names, options and limits."""

import pytest

import solver
from games import Game, UsageError
from games.kit.errors import RulesError
from games.oddswins import Oddswins
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game, name_of


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("TicTacToe", "tictactoe"),
        (" Noughts_and_Crosses ", "tictactoe"),
        ("tictactoe:", "tictactoe"),
        ("tictactoe:line=3,rows=3,cols=3,misere=false", "tictactoe"),
        ("misox", "tictactoe:misere"),
        ("misox:misere", "tictactoe"),
        ("tictactoe:Misère", "tictactoe:misere"),
        ("tictactoe:cols=4, ROWS = 04", "tictactoe:rows=4,cols=4"),
        ("rubiks-magic:misere,two-in-a-row", "rubiks-magic:line=2,misere"),
        ("rubiks-magic:two-in-a-row,line=2", "rubiks-magic:line=2"),
        ("rubiks_magic:LOCKED_ONLY=yes", "rubiks-magic:locked-only"),
        ("winners-or-losers:mode=LOSERS,cells=12", "winners-or-losers:mode=losers"),
    ],
)
def test_equal_games_have_one_name(typed, canonical):
    assert name_of(load_game(typed)) == canonical
    assert name_of(load_game(canonical)) == canonical


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_misere_flag_is_the_misere_option(name):
    flagged = load_game(name, misere=True)
    assert flagged.options == load_game(f"{name}:misere").options
    assert flagged.options["misere"] != load_game(name).options["misere"]


def test_a_class_and_an_instance_are_games_too():
    assert name_of(load_game(Oddswins)) == "oddswins"
    assert name_of(load_game(Oddswins(15), misere=True)) == "oddswins:cells=15,misere"


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("tictactow", "Did you mean 'tictactoe'?"),
        ("", "The games are: rubiks-magic"),
        ("rubiks-magic:lines=2", "Did you mean 'line'?"),
        ("rubiks-magic:two-in-a-row,line=3", "set twice"),
        ("rubiks-magic:two-in-a-row=1", "takes no value"),
        ("tictactoe:rows", "needs a value"),
        ("tictactoe:rows=", "a whole number"),
        ("tictactoe:rows=3.5", "a whole number"),
        ("tictactoe:rows=\u00b2", "a whole number"),
        ("tictactoe:misere=perhaps", "true or false"),
        ("winners-or-losers:mode=both", "one of choose, winners, losers"),
        ("oddswins:cells=12", "must be odd"),
        ("./no_such_game.py", "Cannot read the game file"),
        (42, "not int"),
        # Limits
        ("tictactoe:line=4", "fits nowhere"),
        ("tictactoe:line=0", "fits nowhere"),
        ("connect-four:line=8", "fits nowhere"),
        ("tictactoe:rows=0", "from 1 to 26"),
        ("tictactoe:rows=-3,cols=-3", "from 1 to 26"),
        ("tactox:rows=1,cols=27", "from 1 to 26"),
        ("blox:rows=999999999999999999999", "from 1 to 26"),
        ("tictactoe:rows=10,cols=13", "needs 260 bits, and the limit is 256"),
        ("tactox:rows=16,cols=17", "needs 272 bits, and the limit is 256"),
        ("connect-four:cols=16,rows=16", "needs 272 bits, and the limit is 256"),
        ("rubiks-magic:rows=2,cols=11", "needs 66 bits, and the limit is 63"),
        ("quox:rows=1,cols=11", "from 1 to 10"),
        ("quixo:side=12", "from 2 to 11"),
        ("oddswins:cells=10001", "from 1 to 10,000"),
        ("winners-or-losers:cells=0", "from 1 to 10,000"),
        pytest.param("x" * 70_000, "longer than 65,536", id="long name"),
    ],
)
def test_refusals_name_the_cause(typed, words):
    with pytest.raises(UsageError) as caught:
        load_game(typed)
    assert words in str(caught.value)


def test_an_option_needs_a_simple_default():
    class Heaps(Game):
        def __init__(self, heaps=[3, 4, 5]):  # noqa: B006
            self.heaps = heaps

    with pytest.raises(RulesError, match=r"heaps .* needs a default"):
        Heaps()


class Worded(Game):
    def __init__(self, rule="A"):
        self.most = 3 if rule == "B" else 2


def test_a_word_reaches_the_game_as_it_was_typed():
    assert Worded(rule="B").most == 3
    assert Worded(rule="a").options == Worded().options


def test_a_setting_that_a_variant_would_lose_is_refused():
    game = Worded()
    assert load_game(game, misere=True).most == 2
    game.most = 3
    with pytest.raises(UsageError, match="Make most an argument"):
        load_game(game, misere=True)


def test_a_shorthand_given_a_value_names_its_option():
    with pytest.raises(UsageError, match="short for line=2"):
        solver.sweep("rubiks-magic", "two-in-a-row=false,true")
