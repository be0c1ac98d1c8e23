"""The general engine: retrograde analysis of any game, in bounded memory."""

from solver.engines.general.engine import GeneralEngine

__all__ = ["GeneralEngine"]
