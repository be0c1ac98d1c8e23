"""The earliest positions where two games disagree."""

from collections.abc import Iterator

from games.text.position import Position, after, legal_moves, start_position
from solver.analysis.compare.result import Disagreement
from solver.analysis.compare.tally import EXAMPLES, Example, Tally, first_of_each_class
from solver.analysis.compare.translation import translate, write_for_both
from solver.loading.spec import name_of
from solver.loading.user_files import users_code
from solver.oracle import address_of
from solver.rules.checking.notation import is_write_only
from solver.tables.stored import StoredTable

_POSITIONS_WALKED = 20_000


@users_code()
def earliest(first: StoredTable, other: StoredTable, tally: Tally) -> list[Disagreement]:
    """By the first game's tiers or, where it has none, by plies from the start."""
    movers: dict[Example, str] = {}
    if tally.examples and len(first.tiers) == 1 and not is_write_only(other.game):
        movers = dict(_nearest(first, other))
    return [
        _disagreement(first, other, example, movers.get(example, "X"))
        for example in first_of_each_class([*movers, *tally.examples])
    ]


def _disagreement(
    first: StoredTable, other: StoredTable, example: Example, mover: str
) -> Disagreement:
    position = write_for_both(first.game, example.state, other.game, example.other_state, mover)
    (old,) = first.outcomes([address_of(first.game, example.state)])
    (new,) = other.outcomes([address_of(other.game, example.other_state)])
    assert old and new
    changes = old.value, new.value, old.remoteness, new.remoteness
    return Disagreement(name_of(other.game), position, *changes, (old, new))


def _nearest(first: StoredTable, other: StoredTable) -> Iterator[tuple[Example, str]]:
    """Disagreements, each with its mover, ply by ply until there are enough."""
    classes = set()
    for ply in _plies(first):
        pairs = [
            (position, address_of(first.game, position.state), theirs, address)
            for position in ply
            for theirs, address in translate(first.game, position.state, other.game).items()
        ]
        values = first.find([pair[1] for pair in pairs])[1].values
        found, others = other.find([pair[3] for pair in pairs])
        for at in (found & (values != others.values)).nonzero()[0]:
            position, ours, state, theirs = pairs[at]
            classes.add((ours, theirs))
            yield Example(ours.tier, ours.key, theirs.key, position.state, state), position.to_move
        if len(classes) >= EXAMPLES:
            return


def _plies(table: StoredTable) -> Iterator[list[Position]]:
    """The positions that each ply first reaches, as far as a short walk goes."""
    game = table.game
    ply = [start_position(game)]
    seen = {ply[0].state}
    while ply:
        yield ply
        parents, ply = ply, []
        for parent in parents:
            for move in legal_moves(game, parent.state):
                if move.state not in seen and len(seen) < _POSITIONS_WALKED:
                    seen.add(move.state)
                    ply.append(after(game, parent, move))
