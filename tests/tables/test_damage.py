"""A damaged or hostile table is answered rightly or refused, and never wrongly."""

import functools
import hashlib
import json
import os
import random
import shutil
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import solver
from solver.tables import identity
from solver.tables.manifest import checksum
from tests.tuned import tuned_table

GAME = "tictactoe"


@pytest.fixture
def folder(in_parts, monkeypatch):
    remembered = functools.cache(identity._fingerprint)  # for speed
    monkeypatch.setattr(identity, "_fingerprint", remembered)
    return in_parts(GAME)


def parts(folder):
    return sorted(folder.glob("*.parquet"))


def reseal(folder, change):
    """Edits the manifest as a forger would, with a checksum to match."""
    content = json.loads((folder / "_manifest.json").read_text())
    change(content)
    content["checksum"] = checksum(content)
    (folder / "_manifest.json").write_text(json.dumps(content))


def flip_a_bit(files, rng):
    file = rng.choice(files)
    data = bytearray(file.read_bytes())
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    file.write_bytes(data)


def cut(files, rng):
    file = rng.choice(files)
    os.truncate(file, rng.randrange(file.stat().st_size))


def overwrite_a_stretch(files, rng):
    file = rng.choice(files)
    data = bytearray(file.read_bytes())
    start, length = rng.randrange(len(data) - 64), rng.randint(1, 64)
    data[start : start + length] = rng.choice([bytes(length), rng.randbytes(length)])
    file.write_bytes(data)


def extend(files, rng):
    with rng.choice(files).open("ab") as file:
        file.write(rng.randbytes(rng.randint(1, 20)))


def delete(files, rng):
    rng.choice(files).unlink()


def swap(files, rng):
    one, other = rng.sample(files, 2)
    data = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(data)


def take_from_misox(files, rng):
    file = rng.choice(files)
    shutil.copy(file.parent.with_name("tictactoe_misere") / file.name, file)


@pytest.mark.parametrize(
    ("harm", "cases"),
    [
        *((harm, 10) for harm in (flip_a_bit, cut, take_from_misox)),
        pytest.param(flip_a_bit, 200, marks=pytest.mark.slow),
        *(
            pytest.param(harm, 25, marks=pytest.mark.slow)
            for harm in (cut, overwrite_a_stretch, extend, delete, swap, take_from_misox)
        ),
    ],
)
def test_each_answer_is_right_or_refused(folder, in_parts, harm, cases):
    in_parts("misox")
    game = solver.load_game(GAME)
    table = solver.open_table(game)
    truth = {tier: list(table.rows(tier=tier)) for tier in table.reader.tiers}
    sound = {file: file.read_bytes() for file in sorted(folder.iterdir())}
    refusals = 0
    for seed in range(cases):
        rng = random.Random(seed)
        harm(list(sound), rng)
        changed = [f for f, data in sound.items() if not f.exists() or f.read_bytes() != data]
        messages = []
        try:
            table = solver.open_table(game, solve=False)
        except solver.TableError as error:
            messages.append(str(error))
        for rows in () if messages else truth.values():
            try:
                found = table.probe([row.key for row in rows])
            except solver.TableError as error:
                messages.append(str(error))
            else:
                assert found.value.tolist() == [row.value for row in rows], seed
                assert found.remoteness.tolist() == [row.remoteness for row in rows], seed
        for message in messages:
            assert "solvox solve tictactoe" in message or "newer" in message
            if changed[0].suffix == ".parquet":
                assert any(file.name in message for file in changed)
        refusals += bool(messages)
        for file in changed:
            file.write_bytes(sound[file])
    assert refusals >= 0.9 * cases


@pytest.mark.parametrize("harm", [flip_a_bit, cut, delete])
def test_solve_does_not_pass_a_damaged_table_and_force_mends_it(folder, run, harm):
    part = parts(folder)[3]
    harm([part], random.Random(0))
    refused = run("solve", GAME)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert str(part) in refused.stderr and "--force" in refused.stderr
    assert run("solve", GAME, "--force").exit_code == 0
    assert len(list(solver.open_table(GAME))) == 765


def test_solve_finds_a_missing_part_of_a_table_too_large_to_read_whole(folder):
    parts(folder)[2].unlink()
    with pytest.raises(solver.TableError, match=r"part-00002\.parquet is missing"):
        tuned_table(GAME, bytes_checked=0)


def test_a_stray_part_is_reported_as_sql_would_count_it(folder):
    shutil.copy(parts(folder)[0], folder / "part-00000 copy.parquet")
    with pytest.raises(solver.TableError, match="not listed"):
        solver.solve(GAME)


def test_a_table_in_the_wrong_place_says_what_it_is_for(tables, run):
    Path(solver.solve("misox").table).rename(tables / GAME)
    result = run("query", GAME)
    assert result.exit_code == 1
    assert "Misox" in result.stderr and "tictactoe:misere" in result.stderr
    assert not any(game.solved for game in solver.games())


def test_a_table_of_other_rules_is_refused(folder):
    reseal(folder, lambda content: content["identity"].update(fingerprint="0" * 16))
    with pytest.raises(solver.TableError, match="other rules"):
        solver.query(GAME)


def test_a_newer_format_is_refused_as_such_whatever_else_it_holds(folder):
    (folder / "_manifest.json").write_text('{"format": 4}')
    with pytest.raises(solver.TableError, match="format 4, which is newer"):
        solver.query(GAME)
    assert solver.list_tables()[0].status == "newer"


def test_a_manifest_may_be_respaced_and_gain_fields(folder):
    reseal(folder, lambda content: content["parts"][0].update(later="field"))
    assert solver.query(GAME).remoteness == 9


@pytest.mark.parametrize("text", ["", "[]", "null", "{}", '{"format": "1"}', "[" * 100_000])
def test_a_manifest_that_is_no_manifest(folder, text):
    (folder / "_manifest.json").write_text(text)
    with pytest.raises(solver.TableError, match=r"_manifest\.json"):
        solver.query(GAME)


@pytest.mark.slow
def test_any_field_of_a_forged_manifest_gives_no_traceback_and_no_other_answer(folder):
    original = (folder / "_manifest.json").read_text()
    content, game = json.loads(original), solver.load_game(GAME)
    holders = [(), ("identity",), ("summary",), ("census", 0), ("parts", 0)]
    right, refusals = solver.query(game), 0
    for path in holders:

        def holder(content, path=path):
            for step in path:
                content = content[step]
            return content

        for name in holder(content):
            for junk in None, -1, 1 << 70, "x", [], [[]], {}:
                (folder / "_manifest.json").write_text(original)
                reseal(folder, lambda c, name=name, junk=junk: holder(c).update({name: junk}))
                try:
                    assert solver.query(game) == right
                except solver.TableError:
                    refusals += 1
    assert refusals > 150


@pytest.mark.parametrize(
    "name", ["../outside.parquet", "{tables}/outside.parquet", "..\\o.parquet"]
)
def test_a_part_cannot_be_named_outside_the_folder(folder, tables, name):
    shutil.copy(parts(folder)[0], tables / "outside.parquet")
    reseal(folder, lambda content: content["parts"][0].update(file=name.format(tables=tables)))
    with pytest.raises(solver.TableError, match="list of parts"):
        solver.query(GAME)


@pytest.mark.parametrize("name", ["part-00000.parquet", "_manifest.json"])
@pytest.mark.parametrize("kind", ["link", "fifo", "folder"])
def test_only_ordinary_files_are_read(folder, tables, name, kind):
    outside = (folder / name).rename(tables / "outside")
    make = {"link": lambda path: path.symlink_to(outside), "fifo": os.mkfifo, "folder": os.mkdir}
    make[kind](folder / name)
    with pytest.raises(solver.TableError, match="not an ordinary file"):
        solver.query(GAME)
    solver.solve(GAME, force=True)
    assert outside.is_file()


def test_a_footer_cannot_point_to_another_file(folder):
    part = parts(folder)[0]
    footer, sink = pq.read_metadata(part), pa.BufferOutputStream()
    body = part.read_bytes()[: -footer.serialized_size - 8]
    footer.set_file_path("../outside.parquet")
    footer.write_metadata_file(sink)
    tail = sink.getvalue().to_pybytes()[4:]
    part.write_bytes(body + tail)

    def describe(content):
        entry = content["parts"][0]
        entry["bytes"] = entry["span_ends"][-1] = len(body + tail)
        entry["span_crc32"][-1] = zlib.crc32(tail)
        entry["sha256"] = hashlib.sha256(body + tail).hexdigest()

    reseal(folder, describe)
    with pytest.raises(solver.TableError, match="refers to another file"):
        solver.query(GAME)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("key", lambda keys: keys[::-1], "out of order"),
        ("key", lambda keys: [str(key) for key in keys], "not a valid part"),
        ("value", lambda values: ["maybe"] * len(values), "not a valid part"),
        ("value", lambda values: [None, *values[1:]], "not a valid part"),
        ("value", lambda values: ["win", *values[1:]], "disagrees with the rules"),
    ],
)
def test_a_forged_part_with_valid_checksums(folder, column, change, message):
    part = parts(folder)[0]
    rows = pq.read_table(part)
    cells = change(rows[column].to_pylist())
    forged = pa.array(cells, pa.string() if column == "value" else None)
    pq.write_table(rows.set_column(rows.schema.names.index(column), column, forged), part)

    def describe(content):
        data, footer = part.read_bytes(), pq.read_metadata(part).serialized_size + len("sizePAR1")
        content["parts"][0].update(
            bytes=len(data),
            sha256=hashlib.sha256(data).hexdigest(),
            span_ends=[len(data) - footer, len(data)],
            span_crc32=[zlib.crc32(data[:-footer]), zlib.crc32(data[-footer:])],
        )

    reseal(folder, describe)
    with pytest.raises(solver.TableError, match=message):
        solver.query(GAME)
