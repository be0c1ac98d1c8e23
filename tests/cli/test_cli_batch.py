"""`solvox query --batch`: an ordinary file gives the same result as a clean one."""

import contextlib
import csv
import io
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from solver.analysis.batch import answer_in_chunks
from solver.pipeline.solving import open_stored
from solver.runtime.progress import QUIET

A, B = "XO./.X./...", ".../.../..."
HEADER = "position,value,remoteness,error\n"
CLEAN = f"{HEADER}{A},loss,4,\n{B},draw,9,\n"


@pytest.fixture
def batch(run):
    solver.solve("tictactoe")
    return lambda content, *flags: run("query", "tictactoe", "--batch", "-", *flags, input=content)


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\n{A}\r\n\r\n \r\n{B}\r\n",
        f"{A}\r{B}\r",
        "xo-|-x-|---\n---------\n",
        "XO_ _X_ ___\n\u2026/\u2026/\u2026\n",
        f'"{A}",\n"{B}",\n',
        "XO.\t.X.\t...\n...\t...\t...\n",
        f"position\n{A}\n{B}\n",
        f"position\n{A}\nposition\n{B}\n",
        f"My positions, 2026\n\nid,Position,note\n1,{A},x\n,,\n2,{B},y\n",
        f"sep=;\nid;POSITION;score\n1;{A};1,5\n2;{B};2,5\n",
        f" position \tnote\n{A}\ta, b; c\n{B}\n",
        f'"note","position"\n"two\nlines, ""quoted""","XO.\n.X.\n..."\n"", "{B}"\n',
        f'position,note\n{A},"unclosed\n{B},5" disk\n',
        f"```csv\nposition\n{A}\n{B}\n```\n",
        f'```json\n[\n  {{"position": "{A}"}},\n  {{"position": "{B}"}}\n]\n```\n',
        f'\n```\r\n["{A}"]\r\n```\r\n```JSON\r\n"{B}"\r\n```',
        CLEAN,
    ],
)
def test_ways_to_lay_out_a_file(batch, text):
    result = batch(text.encode())
    assert (result.exit_code, result.stdout, result.stderr) == (0, CLEAN, "")


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(run, tmp_path, encoding):
    file = tmp_path / "positions.csv"
    file.write_bytes(f"position,café\r\n{A},é\r\n{B},è\r\n".encode(encoding))
    assert run("query", "tictactoe", "--batch", file).stdout == CLEAN


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("2,XXX/OOO/...", "No game reaches"),
        ("2,X..", "3 cells given"),
        ("2,", "no position"),
        ("2", "no position"),
        (f"2,{A},{B}", "more columns"),
        pytest.param("2," + "X" * 200_000, "65,536", id="long"),
        ("2,X\0\x1b[2J", "not a mark"),
    ],
)
def test_a_bad_row_gets_its_error_and_the_rest_are_answered(batch, row, words):
    result = batch(f"id,position\n1,{A}\n{row}\n3,{B}\n")
    rows = rows_of(result)
    assert (result.exit_code, [row["value"] for row in rows]) == (1, ["loss", "", "draw"])
    assert words in rows[1]["error"]
    assert len(result.stdout) < 1000 and result.stdout.replace("\n", "").isprintable()


def test_columns_with_no_header_are_not_guessed(batch):
    assert "header" in rows_of(batch(f"{A},{B}\n"))[0]["error"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"position,Position\n{A},{B}", "two columns"),
        (f"{A}\nposition\n{B}", "above its header"),
        (b"PK\x03\x04...", "Save it as CSV"),
        pytest.param(b"X" * (17 << 20), "65,536", id="endless"),
    ],
)
def test_an_ambiguous_file_is_refused_whole(batch, content, words):
    result = batch(content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_a_file_that_cannot_be_read(run, name):
    result = run("query", "tictactoe", "--batch", name)
    assert result.exit_code == 2 and "Cannot read the file" in result.stderr


def test_an_empty_file_says_so(batch):
    result = batch("")
    assert (result.exit_code, result.stdout) == (0, HEADER)
    assert "no positions" in result.stderr


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " \t=1", "\uff1d1", "x;=1", "x\t=1"]
)
def test_no_cell_is_a_formula_whichever_delimiter_opens_it(batch, text):
    printed = batch(f'position\n"{text}"\n').stdout
    for delimiter in ",;\t":
        cells = itertools.chain(*csv.reader(io.StringIO(printed), delimiter=delimiter))
        assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for cell in cells)


def test_json_has_the_chances(run):
    (answer,) = json.loads(run("query", "diox", "--batch", "-", "--json", input=B).stdout)
    assert answer["chances"]["win"] == 177 / 256


def test_a_batch_streams():
    table = contextlib.closing(open_stored("tictactoe", None, True, QUIET))
    answers = answer_in_chunks(table, itertools.cycle([A, "bad", B]), chunk_rows=10, progress=QUIET)
    assert [a.value for a in itertools.islice(answers, 30)] == ["loss", None, "draw"] * 10


PIECES = [A, "position", "X", '"', ",", ";", "\t", "\n", "\r", " ", "\0", "\ufeff"]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode))
def test_any_bytes_give_answers_or_our_own_error(content):
    try:
        answers = list(solver.query_batch("tictactoe", io.BytesIO(content)))
    except solver.UsageError:
        return
    assert all((answer.value is None) == bool(answer.error) for answer in answers)


def test_an_unreadable_file_is_named_by_its_whole_path(run, tmp_path):
    result = run("query", "tictactoe", "--batch", tmp_path)
    assert result.exit_code == 2
    assert str(tmp_path) in result.stderr


def test_a_batch_with_no_forced_results_says_where_the_chances_are(run):
    result = run("query", "diox", "--batch", "-", input=B)
    assert (result.exit_code, result.stdout) == (0, f"{HEADER}{B},,,\n")
    assert "--json" in result.stderr
