"""The range of each operator's result, from which a wide program chooses how many words to work in.

A range is a pair: the least value and the greatest.
"""

import itertools
import operator
from collections.abc import Callable

Range = tuple[int, int]


def magnitude(*numbers: int) -> int:
    """Returns how many bits the numbers need, apart from a sign."""
    return max(max(numbers), ~min(numbers)).bit_length()


def signed_bits(*numbers: int) -> int:
    """Returns how many bits, in whole words, hold each of the numbers with a sign."""
    return (magnitude(*numbers) | 63) + 1


def bits_to_hold(least: int, most: int) -> int:
    """Returns how many bits, in whole words, hold a range. One from 0 up needs no sign."""
    return signed_bits(least, most) if least < 0 else signed_bits(most >> 1)


def range_of_result(name: str, width: int, *operands: Range) -> Range:
    """Returns a range that holds every result. One that passes `width` bits may be cut short."""
    first, last = operands[0], operands[-1]
    largest = max(map(abs, first))
    match name:
        case "lshift" | "rshift":
            counts = max(0, min(last[0], width)), max(0, min(last[1], width))
            return _at_corners(getattr(operator, name), first, counts)
        case "floordiv" if last[0] <= 0:
            return -largest, largest
        case "mod":
            return min(0, last[0] + 1), max(0, last[1] - 1)
        case "abs":
            return 0, largest
        case "and_" if first[0] >= 0 or last[0] >= 0:
            # A constant mask alone decides, so that what `Fields.unpack` gives has one kind.
            masks = [most for least, most in operands if 0 <= least == most]
            return 0, min(masks or [most for least, most in operands if least >= 0])
        case "and_" | "or_" | "xor":
            ones = (1 << magnitude(*first, *last)) - 1
            return ~ones if min(first[0], last[0]) < 0 else 0, ones
    return _at_corners(getattr(operator, name), *operands)


def _at_corners(operation: Callable[..., int], *operands: Range) -> Range:
    results = list(itertools.starmap(operation, itertools.product(*operands)))
    return min(results), max(results)
