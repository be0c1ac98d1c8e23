"""OpenSpiel, an outside implementation, has the same moves and endings as we do."""

import random

import pyspiel
import pytest

from games import DRAW, LOSS
from games.text.position import after, legal_moves, start_position
from solver.loading.spec import load_game


def cell(action):
    return "abc"[action % 3] + str(action // 3 + 1)


def column(action):
    return str(action + 1)


@pytest.mark.parametrize(
    ("name", "their_name", "move_name"),
    [
        ("tictactoe", "tic_tac_toe", cell),
        ("connect-four", "connect_four", column),
        ("connect-four:cols=5,rows=4", "connect_four(columns=5,rows=4)", column),
    ],
)
def test_seeded_games(name, their_name, move_name):
    game, their_game, dice = load_game(name), pyspiel.load_game(their_name), random.Random(1)
    endings = set()
    for _ in range(300):
        ours, theirs = start_position(game), their_game.new_initial_state()
        while not theirs.is_terminal():
            moves = {move.name: move for move in legal_moves(game, ours.state)}
            assert moves.keys() == set(map(move_name, theirs.legal_actions()))
            assert ours.to_move == "XO"[theirs.current_player()]
            action = dice.choice(theirs.legal_actions())
            theirs.apply_action(action)
            ours = after(game, ours, moves[move_name(action)])
            assert game.format(ours.state) == "/".join(str(theirs).upper().split())
        score = theirs.returns()["XO".index(ours.to_move)]
        assert game.ending(ours.state) is {-1: LOSS, 0: DRAW}[score]
        endings.add((ours.to_move, score))
    assert endings >= {("X", -1), ("O", -1)}
