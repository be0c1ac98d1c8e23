"""Looks for two positions that differ only in whose they are, and yet play differently."""

from games.kit.errors import PositionError
from games.kit.notation import split_mover
from games.kit.traits import is_impartial
from games.loading.user_file import users_code
from games.text.gestures import board_in
from games.text.reading import read_position
from solver.rules.checking.probe import Probe

_MOST_STATES = 3000


@users_code()
def check_impartial(probe: Probe, states: list[int]) -> None:
    """If the state does not tell who moves, both players have the same moves by construction."""
    game = probe.game
    if not is_impartial(game) or not game.mover(game.start()):
        return
    states = states[:_MOST_STATES]
    has_own_marks = all(_adds_own_marks(probe, state) for state in states)

    def neutral(state: int) -> str:
        text = game.format(state)
        rest, last = split_mover(text)
        text = rest if last == game.mover(state) else text
        return text.replace("O", "X") if has_own_marks else text

    seen: dict[str, tuple[int, object]] = {}
    for state in [*states, *(twin for each in states for twin in _with_other_mover(probe, each))]:
        facts = probe.facts(state)
        play = facts.ending, set(map(neutral, facts.children))
        other, theirs = seen.setdefault(neutral(state), (state, play))
        if play != theirs:
            raise probe.fault(
                state,
                "The game declares `impartial = True`, but two positions that differ only in whose "
                "turn it is, or whose the marks are, have different moves or endings. Remove the "
                "declaration.",
                the_other=other,
            )


def _adds_own_marks(probe: Probe, state: int) -> bool:
    game = probe.game
    board = board_in(game.format(state))
    afters = (board_in(game.format(child)) for child in probe.facts(state).children)
    return bool(board.cells) and all(
        after.cells[cell] == game.mover(state) for after in afters for cell in board.changes(after)
    )


def _with_other_mover(probe: Probe, state: int) -> list[int]:
    game = probe.game
    rest, last = split_mover(game.format(state))
    if last is None or last != game.mover(state):
        return []
    try:
        return [read_position(game, f"{rest} {'XO'.replace(last, '')}").state]
    except PositionError:
        return []
