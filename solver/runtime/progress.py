"""How long work reports to whoever is waiting for it."""


class Progress:
    """Says nothing. Subclass it to show progress; raise from a method to stop the work."""

    def update(self, stage: str, done: float, total: float | None) -> None:
        """`done` of about `total` units of a stage are finished. A new name starts a new stage."""

    def notice(self, message: str) -> None:
        """Something worth knowing that is not a result."""


QUIET = Progress()
