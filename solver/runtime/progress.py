"""How long work reports to whoever is waiting for it."""


class Progress:
    """Says nothing. Subclass it to show progress; raise from a method to stop the work."""

    def update(self, stage: str, done: float, total: float | None) -> None:
        """`done` of about `total` units of a stage are finished. A new name starts a new stage."""

    def notice(self, message: str) -> None:
        """Something worth knowing that is not a result."""


QUIET = Progress()


class Stage:
    """Counts the work that is done in one stage, and reports it."""

    def __init__(self, name: str, total: int, progress: Progress) -> None:
        self._name, self._total, self._progress = name, total, progress
        self._done = 0

    def advance(self, more: int) -> None:
        self._done += more
        self._progress.update(self._name, self._done, self._total)
