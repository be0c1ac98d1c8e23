"""The general engine: retrograde analysis of any game, in bounded memory."""

from solver.engines.general.engine import general_engine

__all__ = ["general_engine"]
