"""What solvox prints or exports is a batch too, and so are other solvers' files."""

import csv
import errno
import io
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest

import solver
from games import LOSS, Game, PositionError
from games.text.position import write_position
from games.text.reading import read_position
from solver.cli.output import board_text
from solver.loading.catalogue import CATALOGUE
from solver.runtime.os_errors import is_closed_pipe

SMALL = {
    "rubiks-magic": "rows=2,cols=3",
    "connect-four": "cols=4,rows=3,line=3",
    "quixo": "side=2",
    **dict.fromkeys(("wildox", "tactox", "blox"), "rows=3,cols=3"),
}
FOUR = "connect-four:cols=4,rows=4"
EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
VARIED = [
    "connect-four:cols=3,rows=2,line=3",
    "quox:rows=2,blocked=b1,start=X../... O",
    "diox:rows=1,cols=4",
    "oddswins:cells=5",
    "winners-or-losers:cells=3",
    f"{EXAMPLES}/dots_and_boxes.py:rows=1,cols=2",
    f"{EXAMPLES}/kalah.py:pits=2,seeds=1",
]


def answers(result):
    rows = csv.DictReader(io.StringIO(result.stdout))
    return [(row["value"], row["remoteness"]) if not row["error"] else row["error"] for row in rows]


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_export_and_answer_reads_back(run, tmp_path, name):
    game = f"{name}:{SMALL.get(name, '')}"
    rows = solver.export(game, sample=25)
    expected = [(row.position, row.value, row.remoteness, None) for row in rows]
    for file in "a.csv", "a.parquet":
        solver.export(game, tmp_path / file, sample=25)
    batch = "query", game, "--batch", tmp_path / "a.csv"
    texts = {
        "answers.csv": run(*batch).stdout,
        "answers.json": run(*batch, "--json").stdout,
        "rows.json": json.dumps(rows.to_list()),
        "rows.jsonl": "\n".join(map(json.dumps, rows.to_list())),
        "texts.json": json.dumps([row.position for row in rows]),
        "drawn.txt": "\n\n".join(board_text(r.position, solver.load_game(game)) for r in rows),
    }
    for file, text in texts.items():
        (tmp_path / file).write_text(text)
    assert expected
    for file in tmp_path.iterdir():
        read = solver.query_batch(game, file)
        assert [(a.position, a.value, a.remoteness, a.error) for a in read] == expected, file.name
    printed = run("query", game, rows[-1].position, "--json").stdout
    assert run("query", game, "--batch", "-", input=printed).stdout.count(rows[-1].position) == 1


def positions(game, content, **keywords):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return [a.error or a.position for a in solver.query_batch(game, file, **keywords)]


def in_each_format(table):
    text, parquet = io.BytesIO(), io.BytesIO()
    pyarrow.csv.write_csv(table, text)
    pyarrow.parquet.write_table(table, parquet)
    return text.getvalue(), parquet.getvalue(), json.dumps(table.to_pylist())


@pytest.mark.parametrize("game", VARIED)
def test_all_that_query_and_play_print_of_a_game_reads_back(run, game):
    rules, best = solver.load_game(game), solver.query(game, line=True)
    for position in best.line_positions:
        played = run("play", game, position, "--side", "both").stdout.partition("\n\n")[2]
        for printed in played, run("query", game, position).stdout:
            for pasted in printed, " ".join(printed.split()):
                assert write_position(rules, read_position(rules, pasted)) == position, pasted
        if board_text(position, rules) != position:
            assert positions(game, f"{played}\n{played}") == [position] * 2


@pytest.mark.parametrize("game", VARIED[:4])
def test_an_exports_cells_read_back_without_its_positions(game):
    """Its count of `positions` is a record of moves to Connect Four."""
    rows = solver.export(game, sample=20, cells=True)
    for content in in_each_format(rows.to_arrow().drop_columns("position")):
        assert positions(game, content) == [row.position for row in rows]


def test_a_drawing_in_a_batch_keeps_the_rest_of_its_text():
    class Tally(Game):
        def start(self):
            return 0

        def moves(self, state):
            yield state + 1

        def ending(self, state):
            return LOSS if state == 3 else None

        def format(self, state):
            return f"../.. taken={state}"

        def parse(self, text):
            if not text.startswith("../.."):
                raise PositionError("The board is missing.")
            return int(text.partition("=")[2] or 0)

    texts = ["../.. taken=1 O", "../.. taken=2 X"]
    drawn = "\n".join(board_text(text, Tally()) for text in texts)
    assert positions(Tally, f"{drawn}\n{texts[0]}") == [*texts, texts[0]]


@pytest.mark.parametrize(
    ("game", "moves", "expected"),
    [
        (FOUR, "2 2 3 3", "..../..../.OO./.XX."),
        (FOUR, "22", "..../..../.O../.X.."),
        ("tictactoe", "a1", "X../.../..."),
    ],
)
def test_a_column_of_moves_is_played_from_the_start(game, moves, expected):
    table = pyarrow.table({"Moves": [moves, "z9"], "value": ["draw", "win"]})
    for content in in_each_format(table):
        first, second = positions(game, content)
        assert first == expected and "Cannot play move 1, 'z9'" in second


@pytest.mark.parametrize("text", ["id,board,moves\n7,{},b2", "Moves\nmoves;position\nb2;{}"])
def test_a_column_of_boards_comes_before_one_of_moves(text):
    assert positions("tictactoe", text.format("X../.../...")) == ["X../.../..."]


def test_a_count_is_not_taken_for_a_record(run):
    errors = positions(FOUR, run("stats", FOUR, "--csv").stdout)
    assert errors and all("a count or a position" in error for error in errors)
    assert positions(FOUR, "positions\n4") == ["..../..../..../...X"]


@pytest.mark.slow
@pytest.mark.parametrize("size", ["rows=3,cols=4", "rows=4,cols=3"])
def test_the_cells_of_a_larger_board_are_not_cut_down(size):
    table = solver.export(f"quox:{size}", limit=3, cells=True).to_arrow().drop_columns("position")
    for content in in_each_format(table):
        with pytest.raises(solver.UsageError, match="larger board"):
            positions("quox", content)


def test_a_mover_column_of_another_name_is_read_in_every_format():
    table = pyarrow.table({"position": ["X.O/.../X.."], "Whose Turn": ["O"]})
    for content in in_each_format(table):
        assert "--mover-column" in positions("quixo:side=3", content)[0]
        assert positions("quixo:side=3", content, mover_column="whose_turn") == ["X.O/.../X.. O"]


def test_a_notation_that_a_spreadsheet_could_run_reads_back(tmp_path):
    class Debt(Game):
        def start(self):
            return 3

        def moves(self, state):
            yield state - 1

        def ending(self, state):
            return None if state else LOSS

        def format(self, state):
            return f"-{state};{state - 3}"

        def parse(self, text):
            return 3 + int(text.split(";")[1])

    solver.export(Debt, path := tmp_path / "rows.csv")
    assert ";'-" in path.read_text()
    assert positions(Debt, path.read_text()) == [row.position for row in solver.export(Debt)]


@pytest.mark.parametrize(
    "text",
    [
        "x,o,b,b,x,b,b,b,b,negative\nx,x,x,o,o,b,b,b,b,positive\n",
        '"x";"o";"";"";"x";"";"";"";""\nx;x;x;o;o;;;;\n',
        "sep=;\nlost;x;o;b;b;x;b;b;b;b;17;a note\nover;x;x;x;o;o;b;b;b;b;18;\n",
        "id,a1,a2,a3,b1,b2,b3,c1,c2,c3\n1,x,b,b,o,x,b,b,b,b\n2,x,o,,x,o,,x,,\n",
    ],
)
def test_a_column_for_each_cell(run, text):
    result = run("query", "tictactoe", "--batch", "-", input=text)
    assert answers(result) == [("loss", "4"), ("loss", "0")]


@pytest.mark.parametrize("gap", [" ", ",", "\t"])
def test_records_with_scores_from_here(run, tables, gap):
    text = f"2233{gap}0\n11111{gap}-1\n1212121{gap}-5\n"
    first, second, third = answers(run("query", FOUR, "--batch", "-", "--from-here", input=text))
    assert (first, third) == (("draw", "12"), ("loss", "0"))
    assert "column 1 is full" in second
    assert not list(tables.iterdir())


@pytest.mark.parametrize(
    ("content", "words"),
    [(b'[{"position": "X', "JSON is broken"), (b"PAR1 and no more", "damaged Parquet")],
)
def test_a_damaged_file_is_named_for_what_it_is(run, content, words):
    result = run("query", "tictactoe", "--batch", "-", input=content)
    assert result.exit_code == 2 and words in result.stderr


def test_a_tables_own_part_is_not_a_batch(run):
    part = next(Path(solver.solve("tictactoe").table).glob("*.parquet"))
    assert "solvox export" in run("query", "tictactoe", "--batch", part).stderr


@pytest.mark.parametrize("before", [[], [".../.../..."]])
def test_unquoted_moves_are_told_to_take_quotes(run, before):
    result = run("query", "tictactoe", *before, "--moves", "b2", "a1", "c3", "--json")
    assert result.exit_code == 2 and '--moves "b2 a1 c3"' in result.stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("query tictactoe b2 a1", '--moves "b2 a1"'),
        ("query connect-four 4 4 5", '--moves "4 4 5"'),
        ("query tictactoe misere", "tictactoe:rows=4"),
        ("query tictactoe rows=4 cols=4", "tictactoe:rows=4"),
        ("solve tictactoe rows=4", "tictactoe:rows=4"),
        ("stats tictactoe --rows 4", "tictactoe:rows=4"),
    ],
)
def test_words_in_the_wrong_place_are_told_the_right_one(run, words, advice):
    result = run(*words.split())
    assert result.exit_code == 2 and advice in result.stderr


def test_a_position_may_still_follow_the_moves(run):
    solver.solve("tictactoe")
    result = run("query", "tictactoe", "--moves", "a1", ".../.X./...")
    assert (result.stdout, result.stderr) == (run("query", "tictactoe", "O../.X./...").stdout, "")
    both = run("query", f"connect-four:{SMALL['connect-four']}", "--moves", "2", "3")
    assert both.exit_code == 2
    assert "a position or further moves" in both.stderr and '--moves "2 3"' in both.stderr


def test_a_best_line_of_a_game_of_chance_is_not_called_endless(run):
    text = run("query", "diox", "--line").stdout
    assert "Best line" in text and "for ever" not in text


@pytest.mark.slow
def test_a_refusal_from_here_advises_something_else(run):
    result = run("query", "connect-four", "--batch", "-", "--from-here", input="4\n1212121\n")
    refusal, finished = answers(result)
    assert finished == ("loss", "0")
    assert "Give a later position" in refusal and "smaller board" not in refusal
    assert refusal.count("--from-here") == 1 and "--tables" not in refusal
    assert refusal.startswith("What can follow this position is too big")


def test_a_refusal_does_not_advise_what_was_just_tried(run, tables):
    flags = ["solve", "rubiks-magic", "--memory", "1M"]
    whole, value = run(*flags).stderr, run(*flags, "--value-only").stderr
    assert "--from-here" in whole and "--from-here" in value
    assert "--value-only" in whole and "--value-only" not in value


@pytest.mark.parametrize(
    ("code", "file", "platform", "is_closed"),
    [
        (errno.EPIPE, None, "linux", True),
        (errno.EINVAL, None, "win32", True),
        (errno.EINVAL, None, "linux", False),
        (errno.EINVAL, "a?.csv", "win32", False),
    ],
)
def test_a_closed_pipe_is_known_on_each_system(code, file, platform, is_closed):
    assert is_closed_pipe(OSError(code, "", file), platform) == is_closed


@pytest.mark.parametrize(
    "own", ["games.py", "games/__init__.py", "solver.py", "solver/__init__.py"]
)
def test_a_users_own_module_that_hides_ours_is_named(tmp_path, own):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).touch()
    root = str(Path(solver.__file__).parents[1])
    script = f"import sys; sys.path.insert(1, {root!r}); import solver, games"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    hidden = tmp_path / Path(own).parts[0]
    assert f"{hidden} hides the package" in done.stderr and "Rename it" in done.stderr
