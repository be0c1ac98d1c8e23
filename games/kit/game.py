"""What a game is: three functions on ints, and optional ones with working defaults."""

import inspect
import itertools
import operator
import reprlib
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

from games.kit.errors import MOVES, STATE_BITS, PositionError, RulesError, UsageError, quoted
from games.kit.fields import Fields
from games.kit.options import HouseRule, Setting, options_of, settle_options

# MERGED
# Moves that give an extra turn or gain points, and endings that are counted in points.


@dataclass(frozen=True, slots=True, order=True)
class Step:
    """What `moves` or `moves_after` may yield in place of a bare state."""

    state: int
    _: KW_ONLY
    #: The same player moves next.
    again: bool = False
    #: What the mover gains, in a `scored` game.
    points: int = 0

    def __post_init__(self) -> None:
        if (type(self.state), type(self.again), type(self.points)) != (int, bool, int):
            object.__setattr__(self, "state", _whole(self.state, "The state of a Step"))
            object.__setattr__(self, "again", bool(self.again))
            object.__setattr__(self, "points", _whole(self.points, "The points of a Step"))


@dataclass(frozen=True, slots=True)
class Points:
    """The ending of a `scored` game: the player to move gains `n` more, which may be negative."""

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", _whole(self.n, "The n of Points(n)"))

    def __str__(self) -> str:
        return f"Points({self.n})"


def state_of(move: int | Step) -> int:
    """Where something that `moves` yielded leads."""
    return move.state if isinstance(move, Step) else move


def as_step(move: int | Step) -> Step:
    return move if isinstance(move, Step) else Step(move)


def simplest(move: int | Step) -> int | Step:
    """The bare state, if a step says no more than that. Equal moves then compare equal."""
    return move if isinstance(move, Step) and (move.again or move.points) else state_of(move)


def _whole(number: Any, what: str) -> int:
    try:
        return int(operator.index(number))
    except TypeError:
        raise RulesError(f"{what} must be a whole number, not {reprlib.repr(number)}.") from None


class Value(IntEnum):
    """A result, for the player to move."""

    LOSS = 1
    DRAW = 2
    WIN = 3

    @property
    def opposite(self) -> "Value":
        """The same result, for the other player."""
        return Value(Value.WIN + Value.LOSS - self)

    @classmethod
    def of_margin(cls, margin: int) -> "Value":
        return cls(cls.DRAW + (margin > 0) - (margin < 0))

    def __str__(self) -> str:
        return self.name.lower()


LOSS, DRAW, WIN = Value.LOSS, Value.DRAW, Value.WIN


class Move(NamedTuple):
    name: str
    state: int | Step  # where it leads
    throw: str | None = None  # in a game of chance, the throw that allows it


#: By id, the games whose globals and class attributes no later `__init__` can have overwritten.
UNDISTURBED: weakref.WeakValueDictionary[int, "Game"] = weakref.WeakValueDictionary()


class _TakesOptions(type):
    """Checks and records a game's options, so that its own `__init__` need not."""

    #: Applies the `start` option. It reads a position, so the package sets it from games.text.
    started_at: Callable[[Any, str], Any]

    def __call__(cls, *ordered: Any, **named: Any) -> Any:
        options = options_of(cls)
        if len(ordered) >= sum(not isinstance(option, HouseRule) for option in options.values()):
            raise UsageError(f"Too many options. {cls.__name__} takes: {', '.join(options)}.")
        settings = settle_options(cls, dict(zip(options, ordered, strict=False)) | named)
        start = "" if options["start"].keyword else str(settings.pop("start", ""))
        game: Any = object.__new__(cls)  # type: ignore[arg-type]
        vars(game)["options"] = settings  # a frozen dataclass refuses assignment
        UNDISTURBED.clear()
        own = [(options[name], setting) for name, setting in settings.items()]
        game.__init__(**{each.keyword: each.argument(to) for each, to in own if each.keyword})
        _adopt_notation_of_fields(game)
        game = _TakesOptions.started_at(game, start) if start else game
        UNDISTURBED[id(game)] = game
        return game


def _adopt_notation_of_fields(game: Any) -> None:
    fields = inspect.getattr_static(game, "fields", None)
    if isinstance(fields, Fields) and not (overrides(game, "format") or overrides(game, "parse")):
        vars(game).update(format=fields.format, parse=fields.parse)


class Game(metaclass=_TakesOptions):
    """A two-player game whose positions are *states*: ints from 0 to 2**63 - 1.

    Write `start`, `moves` and `ending`. The keyword arguments of `__init__` are the game's
    options, and the docstring is its rules page. The same methods run as plain Python for a
    query and compiled for a solve, so they must depend only on the state and on what
    `__init__` has set.
    """

    options: dict[str, Setting]

    #: Part of a table's identity. A built-in game raises it when its rules change.
    version: ClassVar[int] = 1
    #: The heading of the rules page.
    title: ClassVar[str] = ""
    #: How positions and moves are written, for the rules page.
    notation: ClassVar[str] = ""
    #: Other spellings of options, such as {"two-in-a-row": {"line": 2}}.
    shorthands: ClassVar[Mapping[str, Mapping[str, Setting]]] = {}
    #: Chance: what may be thrown before each turn, with weights. Needs `moves_after`.
    throws: ClassVar[Mapping[str, int]] = {}
    #: Played for points: moves may gain them, and `ending` returns `Points`.
    scored: ClassVar[bool] = False
    #: Int attributes that compiled code reads at run time, so that all their settings share it.
    run_time: ClassVar[tuple[str, ...]] = ()
    #: In a built-in game, options that change neither what a state means, nor its tier or images,
    #: so that `compare` reads their tables side by side. For other games it finds that out itself.
    rule_only_options: ClassVar[tuple[str, ...]] = ()

    # The rules

    def start(self) -> int:
        """The first state."""
        raise self._missing("start(self)")

    def moves(self, state: int) -> Iterable[int | Step]:
        """Yield the state, or a `Step`, after each legal move. Never called once play is over."""
        if not self.throws:
            raise self._missing("moves(self, state)")
        for throw in range(len(self.throws)):
            yield from self.moves_after(state, throw)

    def ending(self, state: int) -> Value | Points | None:
        """WIN, LOSS, DRAW or `Points` for the player to move if the game is over, else None."""
        raise self._missing("ending(self, state)")

    def moves_after(self, state: int, throw: int) -> Iterable[int | Step]:
        """In place of `moves` in a game of chance: those that `throws`' nth entry allows."""
        raise self._missing("moves_after(self, state, throw)")

    # Optional: these make a solve faster and its table smaller

    def tier(self, state: int) -> int:
        """A number that no move lowers, such as the count of filled cells."""
        return 0

    def symmetries(self, state: int) -> Iterable[int]:
        """Yield the state's image under every symmetry of the rules."""
        yield state

    def canonical(self, state: int) -> int:
        """The least image, which is the table's key. Override it only for speed."""
        least, count = state, 0
        for image in self.symmetries(state):
            least = min(least, image)
            count += 1  # noqa: SIM113 (this loop is compiled, so it stays bare)
            if count > MOVES:
                raise _endless_symmetries(state)
        return least

    def class_size(self, state: int) -> int:
        """The number of different images. Override it only for speed."""
        return len(images_of(self, state))

    # Optional: notation

    def format(self, state: int) -> str:
        """The state as text. A board is its rows from the top, as in `X.O/.X./...`."""
        return str(state)

    def parse(self, text: str) -> int:
        """The state that `format` wrote."""
        if not (text.isascii() and text.isdigit() and len(text) < 20) or int(text) >> STATE_BITS:
            raise PositionError(
                f"{quoted(text)} is not a position. In this game a position is a whole number "
                f"below 2**{STATE_BITS}, such as {self.start()}."
            )
        return int(text)

    def mover(self, state: int) -> str | None:
        """Who moves, "X" or "O", or None if the state does not tell."""
        return None

    def move_name(self, state: int, child: int) -> str | None:
        """The name of the move from `state` to `child`: one word. Unnamed moves are numbered."""
        return None

    def named_moves(self, state: int) -> Iterable[Move]:
        """Every move with its name. Override it where two moves can lead to one state."""
        offers: list[tuple[int | Step, str | None]]
        if self.throws:
            offers = [
                (simplest(child), throw)
                for number, throw in enumerate(self.throws)
                for child in self.moves_after(state, number)
            ]
        else:
            offers = [(simplest(child), None) for child in self.moves(state)]
        taken = set()
        for number, (child, throw) in enumerate(dict.fromkeys(offers), 1):
            name = self.move_name(state, state_of(child)) or str(number)
            if name in taken and throw:  # several throws allow the move
                name = "-".join(f"{name}@{throw}".split())
            if name in taken:
                name = f"{name}#{number}"
            taken.add(name)
            yield Move(name, child, throw)

    def __repr__(self) -> str:
        settings = ", ".join(f"{k.replace('-', '_')}={v!r}" for k, v in self.options.items())
        return f"{type(self).__name__}({settings})"

    def _missing(self, method: str) -> RulesError:
        return RulesError(f"{type(self).__name__} needs the method {method}.")


def is_scored(game: Game) -> bool:
    """A game may use the name for something else, so only True itself counts."""
    return game.scored is True


def images_of(game: Game, state: int) -> list[int]:
    """The state's different images, its own first."""
    images = list(itertools.islice(game.symmetries(state), MOVES + 1))
    if len(images) > MOVES:
        raise _endless_symmetries(state)
    return list(dict.fromkeys([state, *images]))


def _endless_symmetries(state: int) -> RulesError:
    return RulesError(
        f"symmetries() yields more than {MOVES:,} results for the state {state}, which is the "
        "limit. Does a loop in it never end?"
    )


def overrides(game: Game, method: str) -> bool:
    """Whether the game has its own version of an optional method."""
    return getattr(getattr(game, method), "__func__", None) is not getattr(Game, method)


# MERGED
# What the `start` option leaves on a game. games/text/reading.py reads the option.


class ChosenStart(NamedTuple):
    """Stands in for the game's `start` method."""

    state: int
    to_move: str
    usual_state: int

    def __call__(self) -> int:
        return self.state


def chosen_start(game: Game) -> ChosenStart | None:
    start = vars(game).get("start")
    return start if isinstance(start, ChosenStart) else None


def usual_start(game: Game) -> int:
    """The first state that the rules give, whatever the `start` option says."""
    chosen = chosen_start(game)
    return chosen.usual_state if chosen else game.start()
