"""Explains why a game ended, with a sentence and the cells to mark."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from games.blox import Blox
from games.connect_four import ConnectFour
from games.kit.appearance import Board
from games.kit.filling import FillingGame
from games.kit.game import DRAW, WIN, Game
from games.kit.grid import Grid, bits
from games.kit.notation import EMPTY
from games.kit.placing import LineGame
from games.oddswins import Oddswins
from games.quixo import Quixo
from games.quox import Quox
from games.rubiks_magic import RubiksMagic
from games.tactox import Tactox
from games.text.position import Position
from games.winners_or_losers import WinnersOrLosers


class _Final(NamedTuple):
    """A finished position."""

    cells: str
    mover: str
    opponent: str
    winner: str  # by the rules before misère

    def lines(self, masks: Collection[int], marks: str) -> list[int]:
        """Returns the masks whose cells all show the same one of these marks."""
        return [mask for mask in masks if any(self.showing(m) & mask == mask for m in marks)]

    def showing(self, mark: str) -> int:
        return sum(1 << cell for cell, shown in enumerate(self.cells) if shown == mark)


#: A sentence, and the masks of the lines to mark.
_Reason = tuple[str, list[int]]


def explain_ending(game: Game, position: Position, board: Board) -> dict[str, Any] | None:
    """Returns None if the game has its own `ending`, as only its author knows the reasons."""
    explain = _BY_RULE.get(type(game).ending)
    if explain is None or not board.cells:
        return None
    value, mover = game.ending(position.state), position.to_move
    if value == DRAW:
        return {"reason": "The board is full, and no line wins.", "cells": ()}
    opponent = "XO".replace(mover, "")
    final = _Final(board.cells, mover, opponent, mover if value == WIN else opponent)
    reason, lines = explain(game, final)
    return {
        "reason": f"{reason} Misère reverses the result." if game.options["misere"] else reason,
        "cells": tuple(sorted({bit.bit_length() - 1 for line in lines for bit in bits(line)})),
    }


def _line_made(masks: Collection[int], final: _Final) -> _Reason:
    marks = " and ".join(f"{mark}s" for mark in "OX" if final.lines(masks, mark))
    return f"{final.opponent} completed a line of {marks}.", final.lines(masks, "XO")


def _line_of_discs(game: ConnectFour, final: _Final) -> _Reason:
    return _line_made(Grid(game.rows, game.cols, layers=1).lines(game.line).masks, final)


def _line_held(game: Quixo | RubiksMagic, final: _Final) -> _Reason:
    lines, kind = final.lines(game.lines.masks, final.winner + final.winner.lower()), "line"
    if isinstance(game, RubiksMagic) and (game.locked_only or final.winner != final.mover):
        near = game.grid.around if game.options.get("diagonal-flips") else game.grid.beside
        loose = near(final.showing(EMPTY))
        lines, kind = [line for line in lines if not line & loose], "locked line"
    return f"{final.winner} has a {kind} at the start of {final.mover}'s turn.", lines


def _no_move(_: Game, final: _Final) -> _Reason:
    if EMPTY in final.cells:
        return f"{final.mover} has no move.", []
    return f"{final.opponent} filled the last cell.", []


def _odd_count(_: Oddswins, final: _Final) -> _Reason:
    return f"{final.winner} has an odd number of marks: {final.cells.count(final.winner):,}.", []


#: The keys are `ending` methods, so that a subclass is explained as long as it keeps that rule.
_BY_RULE: dict[Any, Callable[[Any, _Final], _Reason]] = {
    LineGame.ending: lambda game, final: _line_made(game.lines.masks, final),
    ConnectFour.ending: _line_of_discs,
    Quixo.ending: _line_held,
    RubiksMagic.ending: _line_held,
    Oddswins.ending: _odd_count,
    **{kind.ending: _no_move for kind in (Blox, FillingGame, Quox, Tactox, WinnersOrLosers)},
}
