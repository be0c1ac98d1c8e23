"""Why a game ended: a sentence, and the cells to mark."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from games.blox import Blox
from games.connect_four import ConnectFour
from games.kit.game import DRAW, WIN, Game
from games.kit.grid import Grid, bits
from games.kit.line_games import LineGame
from games.kit.notation import EMPTY
from games.oddswins import Oddswins
from games.quixo import Quixo
from games.quox import Quox
from games.rubiks_magic import RubiksMagic
from games.tactox import Tactox
from games.text.gestures import Board
from games.text.position import Position
from games.winners_or_losers import WinnersOrLosers


class Ending(NamedTuple):
    reason: str
    cells: tuple[int, ...] = ()


class _Final(NamedTuple):
    board: Board
    mover: str
    opponent: str
    is_win: bool  # for the mover, by the rules before misère


def explain_ending(game: Game, position: Position, board: Board) -> Ending | None:
    """None for a game that has its own `ending`, whose reasons only its author knows."""
    explain = _BY_RULE.get(type(game).ending)
    if explain is None or not board.cells:
        return None
    value = game.ending(position.state)
    if value == DRAW:
        return Ending("The board is full, and no line wins.")
    opponent = "XO".replace(position.to_move, "")
    reason, cells = explain(game, _Final(board, position.to_move, opponent, value == WIN))
    return Ending(
        f"{reason} Misère reverses the result." if game.options["misere"] else reason, cells
    )


def _lines(board: Board, masks: Iterable[int], marks: str) -> list[int]:
    """The lines whose cells all show the same one of these marks."""
    shown = ((mask, {board.cells[cell] for cell in _cells([mask])}) for mask in masks)
    return [mask for mask, found in shown if len(found) == 1 and found <= set(marks)]


def _cells(masks: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({bit.bit_length() - 1 for mask in masks for bit in bits(mask)}))


def _line_made(masks: Iterable[int], final: _Final) -> Ending:
    cells = _cells(_lines(final.board, masks, "XO"))
    marks = " and ".join(sorted({f"{final.board.cells[cell]}s" for cell in cells}))
    return Ending(f"{final.opponent} completed a line of {marks}.", cells)


def _line_of_marks(game: LineGame, final: _Final) -> Ending:
    return _line_made(game.lines.masks, final)


def _line_of_discs(game: ConnectFour, final: _Final) -> Ending:
    return _line_made(Grid(game.rows, game.cols, layers=1).lines(game.line).masks, final)


def _line_of_cubes(game: Quixo, final: _Final) -> Ending:
    owner = final.mover if final.is_win else final.opponent
    cells = _cells(_lines(final.board, game.lines.masks, owner))
    return Ending(f"{owner} has a line at the start of {final.mover}'s turn.", cells)


def _line_of_tiles(game: RubiksMagic, final: _Final) -> Ending:
    owner = final.mover if final.is_win else final.opponent
    lines, kind = _lines(final.board, game.lines.masks, owner + owner.lower()), "line"
    if game.locked_only or not final.is_win:
        empty = sum(1 << cell for cell, mark in enumerate(final.board.cells) if mark == EMPTY)
        loose = (game.grid.around if game.options.get("diagonal-flips") else game.grid.beside)(
            empty
        )
        lines, kind = [line for line in lines if not line & loose], "locked line"
    return Ending(f"{owner} has a {kind} at the start of {final.mover}'s turn.", _cells(lines))


def _no_move(_: Game, final: _Final) -> Ending:
    if EMPTY in final.board.cells:
        return Ending(f"{final.mover} has no move.")
    return Ending(f"{final.opponent} filled the last cell.")


def _odd_count(_: Oddswins, final: _Final) -> Ending:
    owner = final.mover if final.is_win else final.opponent
    return Ending(f"{owner} has an odd number of marks: {final.board.cells.count(owner):,}.")


#: By the `ending` method, so that a subclass is explained for as long as it keeps that rule.
_BY_RULE: dict[Any, Callable[[Any, _Final], Ending]] = {
    LineGame.ending: _line_of_marks,
    ConnectFour.ending: _line_of_discs,
    Quixo.ending: _line_of_cubes,
    RubiksMagic.ending: _line_of_tiles,
    Oddswins.ending: _odd_count,
    **{kind.ending: _no_move for kind in (Blox, Quox, Tactox, WinnersOrLosers)},
}
