"""The general engine's sets of keys, against NumPy's own."""

import random

import numpy as np
import pytest

from solver.compiled_keys import KeyIndex, by_tier, places_in, sort_distinct, without
from solver.engines.general.scratch import Scratch, ScratchDamagedError
from solver.engines.general.shards import Journal
from solver.keys import as_ints, as_keys, bits_held, distinct, key_type, locate

NARROW_SETS = [(1, 63), (9, 4), (4096, 63), (4097, 28), (50_000, 17), (50_000, 63)]
WIDE_SETS = [(2, 128), (9000, 128)]
OTHER_WIDTHS = [pytest.param((9000, bits), marks=pytest.mark.slow) for bits in (64, 192, 256)]


@pytest.fixture(params=[*NARROW_SETS, *WIDE_SETS, *OTHER_WIDTHS], ids=str)
def keys(request):
    """Wide keys come in clusters, and end in zeros of any length, which NumPy treats as padding."""
    count, width = request.param
    kind, draw = key_type(width), random.Random(count)
    drawn = [draw.getrandbits(width) for _ in range(count)]
    if width > 63:
        drawn += [number >> 20 << 20 | draw.getrandbits(17) for number in drawn[:40] * 50]
        drawn += [drawn[0] ^ draw.getrandbits(30) for _ in range(count // 3)]
        drawn += [drawn[0] >> bits << bits for bits in range(width)]
    ends = [0, (1 << bits_held(kind)) - 1] if count > 5000 else []
    return as_keys(sorted({*drawn, *ends}), kind)


def test_set_operations(keys):
    shuffled = np.random.default_rng(0).permutation(np.tile(keys, 3))
    assert (sort_distinct(shuffled) == keys).all()
    for some in keys[::2], keys[::1000], keys[-1:]:
        assert (places_in(keys, some.copy()) == keys.searchsorted(some)).all()
        assert np.array_equal(without(keys, some.copy()), np.setdiff1d(keys, some))
    labels = np.array([key % 15 for key in as_ints(keys)])
    for tiers in labels % 3, labels % 5 << 20:
        grouped = by_tier(keys, tiers)
        assert list(grouped) == np.unique(tiers).tolist()
        assert all((grouped[tier] == keys[tiers == tier]).all() for tier in grouped)


def test_numpy_alone_finds_every_key_and_no_other(keys):
    assert np.array_equal(distinct(np.tile(keys, 2)), keys)
    for held in keys[::2], keys[1:-1], keys[:0]:
        found, places = locate(held, keys)
        assert np.array_equal(found, np.isin(keys, held))
        assert np.array_equal(held[places[found]], held)
        if len(held):
            assert np.array_equal(places, places_in(held.copy(), keys))


def test_an_index_finds_every_key_and_no_other(keys):
    places = np.random.default_rng(0).integers(0, len(keys), 2 * len(keys))
    assert (KeyIndex(keys).places(keys[places]) == places).all()
    for absent in {0, len(keys) // 2, len(keys) - 1}:
        with pytest.raises(KeyError):
            KeyIndex(np.delete(keys, absent)).places(keys)


@pytest.mark.parametrize("memory", [0, 1 << 30])
def test_a_run_reads_back_whole_and_by_ranges(keys, memory, tmp_path):
    scratch = Scratch(tmp_path, memory)
    _, run = scratch.save_runs([keys[:1], keys])
    assert (scratch.keys([run.whole()]) == keys).all()
    lows = sorted({0, *as_ints(keys[::4096]), *(key // 2 + 1 for key in as_ints(keys[::7000]))})
    ranges = [scratch.keys([overlap]) for _, overlap in run.overlaps(lows)]
    assert np.array_equal(np.concatenate(ranges), keys)


def test_any_flipped_bit_in_scratch_is_noticed(tmp_path):
    scratch = Scratch(tmp_path)
    (run,) = scratch.save_runs([np.array([3, 4, 1 << 40])])
    sound = (tmp_path / run.file).read_bytes()
    for bit in range(8 * len(sound)):
        flipped = int.from_bytes(sound) ^ 1 << bit
        (tmp_path / run.file).write_bytes(flipped.to_bytes(len(sound)))
        with pytest.raises(ScratchDamagedError):
            scratch.keys([run.whole()])


def test_a_journal_keeps_its_whole_entries_and_builds_only_records(tmp_path):
    journal = Journal(Scratch(tmp_path))
    journal.record("first", 1)
    journal.record("second", 2)
    file = tmp_path / "journal"
    file.write_bytes(file.read_bytes()[:-3])
    Journal(Scratch(tmp_path)).record("third", 3)
    assert Journal(Scratch(tmp_path)).results == {"first": 1, "third": 3}
    Journal(Scratch(tmp_path)).record("foreign", tmp_path)
    assert "foreign" not in Journal(Scratch(tmp_path)).results
