"""Arrays of keys behave as the Python ints that they stand for, at every width."""

import random

import numpy as np
import pytest

from solver import keys

WIDTHS = [0, 63, 64, 65, 128, 129, 192, 256]


def numbers_of(bits):
    """Includes numbers that end in zero bytes, which NumPy drops from its byte strings."""
    dice = random.Random(bits)
    some = [dice.getrandbits(bits) >> dice.randrange(bits + 1) for _ in range(50)]
    return [0, (1 << bits) - 1, (1 << bits) >> 1, *some, *(n >> 16 << 16 for n in some)]


@pytest.mark.parametrize("bits", WIDTHS)
def test_keys_sort_and_are_found_as_numbers(bits):
    numbers = numbers_of(bits)
    array = keys.as_keys(numbers)
    assert keys.as_ints(array[::2]) == numbers[::2]
    ascending = keys.distinct(array[:60])
    assert keys.as_ints(ascending) == sorted(set(numbers[:60]))
    found, _ = keys.locate(ascending, array)
    assert found.tolist() == [number in numbers[:60] for number in numbers]


@pytest.mark.parametrize("bits", WIDTHS)
@pytest.mark.parametrize("other", [63, 64, 128, 256])
def test_a_conversion_keeps_every_key_or_names_the_width(bits, other):
    numbers = numbers_of(bits)
    array, kind = keys.as_keys(numbers), keys.key_type(other)
    if bits <= other:
        assert keys.as_ints(keys.converted(array, kind)) == numbers
    else:
        with pytest.raises(keys.TooWideError) as raised:
            keys.converted(array, kind)
        assert raised.value.bits == bits


def test_work_is_done_again_on_wider_keys():
    assert keys.widening(lambda kind: keys.as_keys([1 << 130], kind)).dtype == np.dtype("S24")
