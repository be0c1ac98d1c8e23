"""A game in the terminal, against the table."""

import random
from typing import NamedTuple

import click

from games.kit.errors import quoted, suggestion
from games.text.position import LegalMove, Position, after, legal_moves
from games.text.records import list_moves
from solver.analysis.answer import (
    Answer,
    MoveAnswer,
    ending_sentence,
    mistake,
    overall,
    scope_of_points,
    winner,
)
from solver.analysis.catalogue import rules
from solver.analysis.query import ask
from solver.cli.output import board_text, coloured, styled
from solver.cli.prompt import COMMANDS, meant_command, meant_move, typed_lines
from solver.io.report import columns_text
from solver.tables.stored import StoredTable
from solver.values import describe

_HINTS_SHOWN = 8


class _Ply(NamedTuple):
    position: Position
    answer: Answer
    throw: str | None  # kept, so that undoing a move is no way to throw again
    legal: list[LegalMove]

    @property
    def offered(self) -> list[MoveAnswer]:
        return [move for move in overall(self.answer).moves if move.throw == self.throw]


class Match:
    def __init__(
        self, table: StoredTable, sides: str, mistakes: float, dice: random.Random
    ) -> None:
        self.table, self.game = table, table.game
        self.sides, self.mistakes, self.dice = sides, mistakes, dice
        self.plies: list[_Ply] = []

    def run(self, first: Position) -> None:
        self._enter(first)
        page, sides = rules(self.game), " and ".join(self.sides)
        click.echo(f"{styled(page.title, bold=True)}. You play {sides}.")
        click.echo(f"Type a move, or one of: {', '.join(COMMANDS)}.")
        while self.plies[-1].offered:
            ply = self.plies[-1]
            self._show(ply)
            if ply.position.to_move not in self.sides:
                self._reply(ply)
            elif not self._take_turn(ply):
                return
        self._show(self.plies[-1])
        click.echo(self._result(self.plies[-1].answer))

    def _enter(self, position: Position) -> None:
        answer, throws = ask(self.table, position), self.game.throws
        thrown = None
        if throws and answer.moves:
            thrown = self.dice.choices(list(throws), list(throws.values()))[0]
        legal = [move for move in legal_moves(self.game, position.state) if move.throw == thrown]
        self.plies.append(_Ply(position, answer, thrown, legal))

    def _show(self, ply: _Ply) -> None:
        click.echo(f"\n{board_text(ply.answer.position, self.game)}\n")
        if lead := ply.answer.lead:
            leader = winner(ply.position.to_move, "win" if lead > 0 else "loss")
            click.echo(f"{leader} leads by {abs(lead):,}.")
        if ply.throw is not None:
            click.echo(f"The throw gives {ply.throw}.")

    def _reply(self, ply: _Ply) -> None:
        errors = [move for move in ply.offered if mistake(overall(ply.answer), move)]
        errs = errors and self.dice.random() < self.mistakes
        name = self.dice.choice(errors if errs else [m for m in ply.offered if m.best]).move
        click.echo(f"The table plays {styled(name, bold=True)}.")
        move = next(move for move in ply.legal if move.name == name)
        self._enter(after(self.game, ply.position, move))

    def _take_turn(self, ply: _Ply) -> bool:
        """Asks until the position changes. False if the player leaves."""
        prompt = f"{ply.position.to_move} to move (such as {ply.legal[len(ply.legal) // 2].name})> "
        for text in typed_lines(prompt):
            if move := meant_move(self.game, ply.legal, text, ply.throw):
                self._enter(after(self.game, ply.position, move))
                return True
            word = meant_command(text)
            if word == "quit":
                break
            if word != "undo":
                click.echo(self._response(word, text, ply))
            elif self._undo():
                return True
        return False

    def _undo(self) -> bool:
        own = [n for n, ply in enumerate(self.plies[:-1]) if ply.position.to_move in self.sides]
        if own:
            del self.plies[own[-1] + 1 :]
        else:
            click.echo("There is no move of yours to take back.")
        return bool(own)

    def _response(self, word: str | None, text: str, ply: _Ply) -> str:
        names = [move.name for move in ply.legal]
        if word == "hint":
            return _hint(ply)
        if word == "moves":
            return " ".join(names)
        if word == "rules":
            return str(rules(self.game))
        if word == "help":
            return columns_text(COMMANDS.items())
        nearest = suggestion(text, [*names, *COMMANDS])
        return (
            f"{quoted(text)} is not a move here.{nearest} The moves are: {list_moves(ply.legal)}."
        )

    def _result(self, answer: Answer) -> str:
        sentence = ending_sentence(answer.to_move, answer.value, overall(answer).margin)
        if not answer._knows_score:
            return f"{sentence}{scope_of_points(answer.lead)}."
        if answer.value == "draw" or len(self.sides) > 1:
            return f"{sentence}."
        has_won = winner(answer.to_move, answer.value) == self.sides
        return f"{sentence}. {'You win!' if has_won else 'You lose.'}"


def _hint(ply: _Ply) -> str:
    rows = [
        [move.move, coloured(describe(move), move.value), "best" * move.best]
        for move in ply.offered[:_HINTS_SHOWN]
    ]
    more = len(ply.offered) - len(rows)
    lines = [columns_text(rows), *([f"and {more} more, none better"] if more else [])]
    return "\n".join(lines if ply.throw else [f"{ply.answer}.", *lines])
