"""Format 3 is as docs/table-format.md says, and a wide table answers as its narrow twin does."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import solver
from games import DRAW, LOSS, WIN, Game
from solver.keys import as_keys
from tests.analysis.forging import forge
from tests.tables.test_damage import reseal
from tests.tuned import tuned_table
from tests.twins import Twin

FROZEN = Path(__file__).parents[1] / "data" / "format3"


def documented_row(folder, tier, key):
    """A reader of format 3, written from the page alone."""
    manifest = json.loads((folder / "_manifest.json").read_text())
    assert manifest["format"] == 3
    stored = key.to_bytes(manifest["key_bytes"], "big")
    parts = [part for part in manifest["parts"] if tier in dict(part["tiers"])]
    part = next((part for part in parts if part["last_key"] >= key), parts[-1])
    file = pq.ParquetFile(folder / part["file"])
    if len(part["tiers"]) == 1:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        rows = file.read_row_group(sum(group.column(0).statistics.max < stored for group in groups))
    else:
        skipped = sum(rows for earlier, rows in part["tiers"] if earlier < tier)
        rows = file.read().slice(skipped, dict(part["tiers"])[tier])
    return rows.slice(rows["key"].to_pylist().index(stored), 1).to_pylist()[0]


@pytest.mark.parametrize(
    ("name", "bits"),
    [
        ("pong", 128),
        ("dots", 100),
        *(  # each width and each kind of value has kernels of its own to compile
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [("kayles", 64), ("diox", 256), ("pig", 129)]
        ),
    ],
)
def test_every_kind_of_value_is_stored_as_in_a_narrow_table(tables, name, bits):
    game, narrow = Twin(name, bits), solver.open_table(Twin(name))
    tuned_table(game, group_rows=16)
    table, rows = solver.open_table(game), list(narrow)
    keys = [game.lifted(row.key) for row in rows]
    assert list(table) == [replace(row, key=key) for row, key in zip(rows, keys, strict=True)]
    assert table.probe(keys).value.tolist() == [row.value for row in rows]
    assert table.key(table.position(keys[-1])) == keys[-1]
    assert solver.verify(game).checked == len(rows)
    cells = pq.read_table(narrow.folder).drop_columns("key").to_pylist()
    for at in range(0, len(rows), len(rows) // 10):
        stored = documented_row(table.folder, rows[at].tier, keys[at])
        assert stored == cells[at] | {"key": stored["key"]}


class Mirrored(Game):
    """Take one or two from a pile, which lies in the low bits or else far above them."""

    def start(self):
        return 9 << 100

    def moves(self, state):
        one = 1 if state < 16 else 1 << 100
        for taken in one, 2 * one:
            if taken <= state:
                yield state - taken

    def ending(self, state):
        return None if state else LOSS

    def symmetries(self, state):
        yield state
        yield state << 100 if state < 16 else state >> 100


def test_a_table_is_narrow_if_its_keys_are(tables):
    table = solver.open_table(Mirrored)
    manifest = json.loads((table.folder / "_manifest.json").read_text())
    assert manifest["format"] == 1 and "key_bytes" not in manifest
    assert [row.key for row in table] == list(range(10))
    assert table.probe([6 << 100, 7]).value.tolist() == ["loss", "win"]
    assert solver.verify(Mirrored).checked == 10


@pytest.mark.parametrize("bits", [0, 100])
def test_a_lookup_takes_keys_of_any_width(bits):
    game = Twin("pong", bits)
    reader = solver.open_table(game).reader
    key = game.canonical(game.start())
    for others in [], [key + (1 << 63)], [key + (1 << 128), key << 64]:
        found, _ = reader.lookup(game.tier(key), as_keys([*others, key]))
        assert found.tolist() == [False] * len(others) + [True]


@pytest.mark.slow
def test_cells_and_batches_take_wide_states():
    game = Twin("tictactoe", 128)
    table, positions = solver.open_table(game), ["XO./.X./...", ".../.../..."]
    keys = list(map(table.key, positions))
    narrow = solver.open_table("tictactoe")
    assert (table.cells(keys) == narrow.cells(map(narrow.key, positions))).all()
    assert [each.remoteness for each in solver.query_batch(game, positions)] == [4, 9]
    for ask in table.cells, table.probe:
        with pytest.raises(solver.PositionError, match=r"int\.from_bytes"):
            ask(pq.read_table(table.folder)["key"].to_numpy())


@pytest.mark.parametrize("key", [1 << 63, 1 << 64, 1 << 255, np.uint64(1 << 63)])
def test_a_wide_number_is_no_key_of_a_narrow_game(key):
    table = solver.open_table("tictactoe")
    for ask in table.cells, table.probe:
        with pytest.raises(solver.PositionError):
            ask([1, key])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows.pop(max(rows)), "A row is missing"),
        (lambda rows: rows.update({max(rows): [WIN, 77]}), "its moves give loss in 78"),
        (lambda rows: rows.update({(1, 4 << 110): [DRAW, 8]}), "is extra"),
    ],
)
def test_verify_finds_a_fault_among_wide_keys(tables, edit, message):
    game = Twin("tictactoe", 128)
    forge(game, edit)
    with pytest.raises(solver.TableError, match=message):
        solver.verify(game)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key_bytes": 24}, "not a valid part"),
        ({"key_bytes": 8}, "makes no sense"),
        ({"key_bytes": 16.0}, "wrong type"),
        ({"key_bytes": None}, "wrong type"),
        ({"format": 1}, "makes no sense"),
    ],
)
def test_a_manifest_with_the_wrong_width_is_refused(tables, change, message):
    game = Twin("pong", 128)
    reseal(tuned_table(game, group_rows=4).folder, lambda content: content.update(change))
    with pytest.raises(solver.TableError, match=message):
        solver.query(game)


def test_the_frozen_table_opens(tmp_path):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    (folder,) = tmp_path.glob("approach_*")

    def age(content):  # a later release may digest the rules differently, and must adopt it
        content["solvox"], content["identity"]["source"] = "0", "0" * 32

    reseal(folder, age)
    folder.rename(tmp_path / "approach_0")
    table = solver.open_table(tmp_path / "approach.py", tables=tmp_path, solve=False)
    table.reader.check_files()
    assert len(list(table)) == len(table) > 0
    for row in table:  # the mover loses if the gap between the counters is a multiple of 3
        right, left = divmod(row.key % (1 << 72), 1 << 36)
        gap = right.bit_length() - left.bit_length() - 1
        assert row.value == table.probe(row.key).value == ("win" if gap % 3 else "loss")
    assert [each.status for each in solver.list_tables(tables=tmp_path)] == ["ready"]
