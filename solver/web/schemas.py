"""The public routes' parameters and answers, as the OpenAPI pages describe them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Value = Literal["win", "draw", "loss"]


class _Exact(BaseModel):
    # A misspelt parameter that was ignored would give the answer to another question.
    model_config = ConfigDict(extra="forbid")


class Question(_Exact):
    game: str = Field(description="NAME[:OPTION,...], such as rubiks-magic:line=2,misere")
    position: str = Field("", description="Such as XO./.X./... The start, if it is left out.")
    moves: list[str] = Field(default_factory=list, description="Moves to play first, such as b2 a1")
    line: bool = Field(False, description="Add best play to the end.")


class Chances(_Exact):
    win: float | None
    draw: float | None
    loss: float | None
    win_less_loss: float | None = Field(None, description="Given if the three are unknown.")


class Move(_Exact):
    move: str
    position: str = Field(description="Where the move leads.")
    value: Value | None = Field(description="For the player who makes the move.")
    remoteness: int | None = Field(description="Plies to the end, this move included.")
    margin: int | None = Field(None, description="In a scored game. It counts the move's points.")
    exact: bool | None = None
    best: bool
    throw: str | None = Field(None, description="In a game of chance, the throw that allows it.")
    chances: Chances | None = None


class Answer(_Exact):
    game: str
    position: str
    to_move: Literal["X", "O"]
    value: Value | None = Field(description="For the player to move. Null if chance decides.")
    remoteness: int | None = Field(description="Plies to the end. Null if no end need come.")
    margin: int | None = Field(
        None, description="In a scored game: the mover's points from here on, less the opponent's."
    )
    exact: bool | None = Field(None, description="In a game of chance: false if within 1e-9.")
    moves: list[Move] = Field(description="Best first.")
    chances: Chances | None = None
    line: list[str] | None = None
    line_positions: list[str] | None = None
    lead: int | None = Field(None, description="In a scored game: the mover's lead after `moves`.")


class Game(_Exact):
    name: str
    title: str
    options: dict[str, bool | int | str] = Field(description="Each option's default.")
    solved: bool
    tables: list[str] = Field(description="The variants that have tables.")


class Refusal(_Exact):
    detail: str = Field(description="The message that the command line gives.")
