"""Library functions and methods, restated in Python that compiles."""

from collections.abc import Iterator, Sequence
from typing import Any


def isqrt(number: int) -> int:
    if number < 0:
        raise ValueError
    whole = int(number | 0)  # | refuses a float
    root = 1 << (whole.bit_length() + 1) // 2  # too large, and Newton's steps bring it down
    while root and root > whole // root:
        root = (root + whole // root) // 2
    return root


def gcd(first: int, second: int) -> int:
    larger, smaller = abs(int(first | 0)), abs(int(second | 0))
    while smaller:
        larger, smaller = smaller, larger % smaller
    return larger


def backwards(items: Sequence[Any]) -> Iterator[Any]:
    """Like `reversed`, it sees changes to the list."""
    place = len(items) - 1
    while 0 <= place < len(items):
        yield items[place]
        place -= 1


def count(items: Sequence[Any], item: Any) -> int:
    return sum(1 for place in range(len(items)) if items[place] == item)


def index(items: Sequence[Any], item: Any) -> int:
    return next(place for place in range(len(items)) if items[place] == item)


def sort(items: list[Any], reverse: bool) -> None:
    """By insertion, which is stable, and quick both to compile and on short lists."""
    for end in range(1, len(items)):
        item, place = items[end], end
        while place and (items[place - 1] < item if reverse else item < items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


#: By the names that templates use.
BY_NAME = {f"__{each.__name__}": each for each in (backwards, count, index, sort)}
