"""Runs units of work side by side, on threads. The kernels inside them release the GIL."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from typing import Self, TypeVar

T = TypeVar("T")


class Workers:
    def __init__(self, threads: int, held_back: int = 0) -> None:
        self.threads = threads
        #: How many more threads there would be, if memory allowed.
        self.held_back = held_back
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="solvox")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def each(self, units: Sequence[Callable[[], T]]) -> Generator[tuple[int, T], None, None]:
        """Yields each unit's index and result as it finishes. Leaving early stops the rest."""
        if len(units) == 1:  # a long strip has thousands of these, too small to hand over
            yield 0, units[0]()
            return
        pending = {self._pool.submit(unit): index for index, unit in enumerate(units)}
        try:
            for future in as_completed(pending):
                yield pending.pop(future), future.result()
        finally:
            wait([future for future in pending if not future.cancel()])

    def meanwhile(self, chore: Callable[[], object]) -> None:
        """Starts work whose result, or failure, no one waits for."""
        self._pool.submit(chore)

    def run(self, units: Sequence[Callable[[], T]]) -> list[T]:
        """The units' results, in order."""
        results = dict(self.each(units))
        return [results[index] for index in range(len(units))]
