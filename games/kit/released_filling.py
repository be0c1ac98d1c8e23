"""The base of Quox and Tactox, which keeps the subclasses written for solvox 1.0 as they were.

Those know nothing of `FillingGame`, so they may use its names for something else.
"""

from collections.abc import Iterator
from functools import cached_property

from games.kit.filling import FillingGame, checked_masks
from games.kit.game import LOSS, WIN, Value
from games.kit.traits import computed, is_trusted, keeps_rules_of


class ReleasedFillingGame(FillingGame):
    """Its moves follow from a field that a subclass may edit, and never from its `masks`."""

    @computed
    def masks(self) -> tuple[int, ...]:  # type: ignore[override]
        if not is_trusted(type(self)):  # an edited copy would be ignored
            raise AttributeError(
                "A subclass of Quox or Tactox does not inherit `masks`. To change the moves, edit "
                "Quox's `straights` or Tactox's `runs`, or subclass FillingGame."
            )
        return self._solvox_masks

    def ending(self, state: int) -> Value | None:
        if self._solvox_keeps_rules:
            return super().ending(state)
        return self._solvox_stuck_value if state == self.grid.full else None

    def symmetries(self, state: int) -> Iterator[int]:
        if self._solvox_keeps_rules:
            yield from super().symmetries(state)
        else:
            yield from self.grid.images(state)

    def _solvox_derive_masks(self) -> list[int]:
        raise NotImplementedError

    @cached_property
    def _solvox_keeps_rules(self) -> bool:
        """If not, the masks need not be the game's moves, so they decide nothing else."""
        return keeps_rules_of(self, FillingGame)

    @cached_property
    def _solvox_masks(self) -> tuple[int, ...]:
        return checked_masks(self, self._solvox_derive_masks())

    @cached_property
    def _solvox_stuck_value(self) -> Value:
        """A subclass with an `ending` of its own may be applying `last_move_loses` itself."""
        kind, loses = type(self), self.last_move_loses
        if not isinstance(loses, bool) or kind.ending is not ReleasedFillingGame.ending:
            loses = next(filter(is_trusted, kind.__mro__)).last_move_loses  # type: ignore[attr-defined]
        return WIN if loses else LOSS
