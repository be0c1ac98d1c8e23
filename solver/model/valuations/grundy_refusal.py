"""The refusal of a game that has no Grundy values, whether its traits or its moves show it."""

from games.kit.errors import UsageError


def no_grundy(reason: str) -> UsageError:
    return UsageError(f"This game has no Grundy values, because {reason}.")
