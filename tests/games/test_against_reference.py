"""Every position of a small board of each game is what the naive reference says it is."""

import random
from collections import Counter

import pytest

import solver
from games.kit.scoring import result
from games.text.position import legal_moves
from games.text.reading import read_position
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import base_name, load_game
from tests.reference import naive
from tests.reference.catalogue import KINDS, reference

SMALL = [
    "tictactoe",
    "tictactoe:rows=2,cols=4,line=2",
    "wildox:rows=2,cols=3",
    "quox",
    "quox:rows=2,cols=4",
    "tactox:rows=3,cols=3",
    "tactox:rows=1,cols=6",
    "blox:rows=3,cols=3",
    "blox:rows=4,cols=2",
    "oddswins",
    "winners-or-losers",
    "winners-or-losers:cells=9,mode=winners",
    "winners-or-losers:cells=9,mode=losers",
    "connect-four:cols=3,rows=3,line=3",
    "connect-four:cols=4,rows=2",
    "quixo:side=2",
    "rubiks-magic:rows=2,cols=3",
    "rubiks-magic:rows=2,cols=3,line=2,locked-only",
    "tictactoe:blocked=b2",
    "quox:blocked=b1",
    "tactox:rows=3,cols=3,blocked=b2",
    "blox:rows=3,cols=3,blocked=b1+b3",
    "rubiks-magic:rows=2,cols=3,line=2,optional-flip",
]
MIDDLING = [
    "rubiks-magic:rows=2,cols=3,line=2,diagonal-flips",
    "rubiks-magic:rows=3,cols=2,line=2",
    "rubiks-magic:rows=3,cols=3,line=2,locked-only,blocked=b1+a2+c3,optional-flip,diagonal-flips",
    "wildox:rows=3,cols=3,line=2",
    "wildox:rows=3,cols=3,line=2,blocked=a1",
]
LARGER = [
    "wildox:rows=3,cols=3",
    "connect-four:cols=4,rows=4",
    "quixo:side=3",
    "rubiks-magic:rows=3,cols=3",
    "rubiks-magic:rows=3,cols=3,two-in-a-row",
    "rubiks-magic:rows=3,cols=3,locked-only",
]
FLAGSHIP = [pytest.mark.full, pytest.mark.flagship]
MOST_MOVE_LISTS = 20_000  # which is every position of the small boards
PROBES = 500
QUERIES = 15

with_misere = pytest.mark.parametrize("misere", [False, True], ids=["normal", "misere"])


def sample(positions, most):
    return random.Random(0).sample(sorted(positions), min(most, len(positions)))


def require_same_rules(game, rules, positions):
    for text in sample(positions, MOST_MOVE_LISTS):
        state, to_move, *_ = read_position(game, text)
        assert game.format(state) == text
        assert to_move == (rules.mover(text) or "X")
        ending = naive.result(rules, text, game.options["misere"])
        assert str(result(game, state)) == str(ending), text
        moves = sorted((move.name, game.format(move.state)) for move in legal_moves(game, state))
        assert moves == ([] if ending else sorted(rules.moves(text).items())), text


def expected_moves(rules, solved, text):
    """Each move's value for its maker, its remoteness, and whether it is best."""
    moves = {}
    for name, child in rules.moves(text).items() if solved[text][1] != 0 else ():
        value, plies = solved[child]
        outcome = naive.OPPOSITE[value], None if plies is None else plies + 1
        moves[name] = *outcome, outcome == solved[text]
    return moves


def test_every_game_has_a_reference():
    assert {base_name(load_game(name)) for name in CATALOGUE} == set(KINDS)


@with_misere
@pytest.mark.parametrize(
    "name",
    SMALL
    + [pytest.param(name, marks=pytest.mark.slow) for name in MIDDLING]
    + [pytest.param(name, marks=FLAGSHIP) for name in LARGER],
)
def test_every_position(name, misere):
    game = load_game(name, misere=misere)
    rules = reference(base_name(game), game.options)
    solved = naive.solve(rules, misere)
    require_same_rules(game, rules, solved)

    table = solver.open_table(game)
    stored = {
        game.format(image): (row.value, row.remoteness)
        for row in table.rows()
        for image in {row.key, *game.symmetries(row.key)}
    }
    assert stored == solved
    probed = sample(solved, PROBES)
    found = table.probe(probed)
    outcomes = zip(found.value, found.remoteness.tolist(), strict=True)
    assert list(outcomes) == [solved[text] for text in probed]

    summary, counts = table.summary, Counter(value for value, _ in solved.values())
    assert (summary.value, summary.remoteness) == solved[rules.start]
    assert summary.positions == len(solved)
    assert Counter(win=summary.wins, loss=summary.losses, draw=summary.draws) == counts
    census = Counter()
    for row in table.census:
        census[row.value, row.remoteness] += row.positions
    assert census == Counter(solved.values())

    for text in sample(solved, QUERIES):
        answer = solver.query(game, text)
        moves = {move.move: (move.value, move.remoteness, move.best) for move in answer.moves}
        assert moves == expected_moves(rules, solved, text), text


@with_misere
@pytest.mark.parametrize(
    "name",
    [
        "diox:rows=2,cols=3",
        pytest.param("diox:rows=2,cols=4,line=2", marks=pytest.mark.slow),
        "diox:blocked=a1+b1+c3",
        pytest.param("diox", marks=FLAGSHIP),
    ],
)
def test_every_chance(name, misere):
    game = load_game(name, misere=misere)
    rules = reference("diox", game.options)
    solved = naive.solve_chances(rules, misere)
    require_same_rules(game, rules, solved)

    table = solver.open_table(game)
    assert table.summary.positions == len(solved)
    for text, chances in solved.items():
        found = table.probe(text)
        assert (found.chances.win, found.chances.draw, found.chances.loss) == chances, text
        assert found.value == dict(zip(chances, ["win", "draw", "loss"], strict=True)).get(1)
        assert found.remoteness == (0 if rules.ending(text) else None)

    for text in sample([text for text in solved if not rules.ending(text)], QUERIES):
        best = set()
        for _, moves in rules.throws(text):
            merit = {name: naive.preference(solved[child][::-1]) for name, child in moves.items()}
            best |= {name for name in moves if merit[name] == max(merit.values())}
        assert {move.move for move in solver.query(game, text).moves if move.best} == best


@pytest.mark.parametrize("seed", range(3))
def test_a_connect_four_endgame_needs_no_table(seed, tables):
    rules, dice = KINDS["connect-four"](rows=6, cols=7, line=4), random.Random(seed)
    line = [rules.start]
    while len(line) <= 30:
        quiet = [child for child in rules.moves(line[-1]).values() if not rules.ending(child)]
        line = [*line, dice.choice(quiet)] if quiet else [rules.start]
    solved = naive.solve(rules, root=line[-1])

    answer = solver.query("connect-four", line[-1], from_here=True, tables=tables)
    assert (answer.value, answer.remoteness) == solved[line[-1]]
    moves = {move.move: (move.value, move.remoteness, move.best) for move in answer.moves}
    assert moves == expected_moves(rules, solved, line[-1])
    assert not list(tables.rglob("*.parquet"))


def late_position(rules, plies):
    """Returns a position from which a random game went on for so many plies."""
    dice, line = random.Random(0), [rules.start]
    while not rules.ending(line[-1]):
        # It marks few cells at a time and ends only when it must, so it fills most of the board.
        children = list(rules.moves(line[-1]).values())
        dice.shuffle(children)
        children.sort(key=lambda child: -child.count("."))
        line.append(next((child for child in children if not rules.ending(child)), children[0]))
    return line[-1 - plies]


@pytest.mark.slow
@pytest.mark.parametrize("route", ["from_here", "start", "search"])
@pytest.mark.parametrize(
    ("name", "plies"),
    [
        ("connect-four:cols=9,rows=7,line=5", 6),
        ("connect-four:cols=8,rows=7,line=5", 6),  # which takes exactly 64 bits
        ("blox:rows=5,cols=7", 3),
        ("wildox:rows=6,cols=6,line=6", 3),
        ("quox:rows=8,cols=8", 6),
        ("tactox:rows=9,cols=9,blocked=b2", 6),
    ],
)
def test_an_endgame_on_a_board_wider_than_a_word(name, plies, route):
    game = load_game(name)
    rules = reference(base_name(game), game.options)
    root = late_position(rules, plies)
    solved = naive.solve(rules, root=root)
    require_same_rules(game, rules, sample(solved, 30))

    if route == "start":
        answer = solver.query(type(game)(**game.options, start=root))
    else:
        answer = solver.query(game, root, **{route: True})
    if route == "search":  # which does not find how long a draw lasts
        solved |= {text: (v, None) for text, (v, plies) in solved.items() if v == "draw" and plies}
    assert (answer.value, answer.remoteness) == solved[root]
    moves = {move.move: (move.value, move.remoteness, move.best) for move in answer.moves}
    assert moves == expected_moves(rules, solved, root)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("blox:rows=5,cols=7", marks=pytest.mark.slow),
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in ("connect-four:cols=9,rows=7", "quixo:side=6", "tactox:rows=8,cols=8")
        ),
    ],
)
def test_compiled_rules_agree_on_a_board_wider_than_a_word(name):
    assert solver.check(name, playouts=3).positions > 10


@pytest.mark.parametrize("side", [6, 11])
def test_a_large_quixo_has_the_moves_of_the_reference(side):
    rules, dice = KINDS["quixo"](side), random.Random(0)
    line = [rules.start]
    while len(line) < 400 // side and not rules.ending(line[-1]):
        line.append(dice.choice(list(rules.moves(line[-1]).values())))
    require_same_rules(load_game(f"quixo:side={side}"), rules, line)
