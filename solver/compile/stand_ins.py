"""Plain versions of library functions that rules often call and numba lacks."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any


def _reversed(items: Iterable[Any]) -> list[Any]:
    return list(items)[::-1]


def _product(firsts: Iterable[Any], seconds: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    again = list(seconds)
    for first in firsts:
        for second in again:
            yield first, second


def _isqrt(number: int) -> int:
    if number < 0:
        raise ValueError
    root = int(math.sqrt(number))  # a float can round up to the next square
    return root - 1 if root * root > number else root


#: By the id of the original, since rules may call things that cannot be hashed.
STAND_INS = {id(reversed): _reversed, id(itertools.product): _product, id(math.isqrt): _isqrt}
