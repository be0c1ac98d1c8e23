"""`games`, `rules`, `solve` and `tables`, and what every command has in common."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

import solver
from games.text.position import play_moves, start_position
from games.text.reading import read_position
from solver.cli import COMMANDS
from solver.cli.solve import summary_lines
from solver.loading.catalogue import CATALOGUE

SOLVOX = [sys.executable, "-m", "solver"]


def in_terminal(command, **variables):
    """What a command writes when its output and errors go to a terminal."""
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while more := screen.read(4096):
                shown += more
    return shown.decode()


def test_version(run):
    assert run("--version").stdout == f"solvox {solver.__version__}\n"


def test_the_help_lists_every_command_once_with_the_first_steps_first(run):
    _, _, listed = run("--help").stdout.partition("Start here:")
    names = re.findall(r"^  (\w+)  ", listed, re.MULTILINE)
    assert sorted(names) == sorted(COMMANDS)
    assert {"solve", "query", "serve"} <= set(listed.partition("\n\n")[0].split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_takes_tables(run, command):
    text = run(command, "--help").stdout
    assert f"solvox {command}" in text.partition("Example")[2]
    assert "--tables DIR" in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["slove"], "Did you mean 'solve'?"),
        (["solve"], "GAME"),
        (["solve", "tictacto"], "Did you mean 'tictactoe'?"),
        (["solve", "rubiks-magic:lines=2"], "Did you mean 'line'?"),
        (["solve", "./nowhere.py"], "Cannot read the game file"),
        (["solve", "tictactoe", "--threads", "0"], "threads must be"),
        (["solve", "tictactoe", "--threads", "-1"], "threads must be"),
        (["solve", "tictactoe", "--memory", "lots"], "600M"),
        (["solve", "tictactoe", "--tables", __file__], "is a file"),
        (["solve", "tictactoe", "--tables", ""], "not the name of a folder"),
        (["tables", "--remove", "oddswins:cells=9999"], "has no table of"),
        (["tables", "--remove", ".."], "Unknown game"),
    ],
)
def test_a_wrong_call_names_its_cause(run, arguments, words):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_solve_prints_a_summary_and_solves_again_only_by_force(run, tables):
    summary = json.loads(run("solve", "TicTacToe:rows=3", "--misere", "--json").stdout)
    manifest = tables / "tictactoe_misere" / "_manifest.json"
    assert list(summary) == [
        *("game", "options", "value", "remoteness", "positions"),
        *("wins", "losses", "draws", "rows", "seconds", "table"),
    ]
    assert summary["options"] == {"rows": 3, "cols": 3, "line": 3, "misere": True}
    assert (summary["game"], summary["table"]) == ("tictactoe:misere", str(manifest.parent))
    first = manifest.stat()
    assert json.loads(run("solve", "misox", "--json").stdout) == summary
    assert os.path.samestat(manifest.stat(), first)
    assert run("solve", "misox", "--force").exit_code == 0
    assert not os.path.samestat(manifest.stat(), first)


@pytest.mark.parametrize(
    ("game", "result", "openings"),
    [
        ("tictactoe", "best play ends in a draw after 9 plies", "Every opening draws."),
        ("misox", "a draw after 9 plies", "Only an opening in the centre draws (1 of 9): b2"),
        ("quixo:side=2,misere", "a draw, by endless play", "Every opening draws."),
        ("winners-or-losers", "player wins in 7 plies", "Only 1 of 2 openings wins: winners"),
        ("oddswins", "the first player loses in 7 plies", "  positions  98"),
    ],
)
def test_solve_says_who_wins_and_by_which_openings(run, game, result, openings):
    first, second, *_ = run("solve", game).stdout.splitlines()
    assert first.endswith(f"{result}.")
    assert second == openings


@pytest.mark.parametrize(
    ("winners", "said"),
    [
        ("a1 c1 a3 c3", "Only an opening in a corner wins (4 of 9): a1 c1 a3 c3"),
        ("a1 c3", "Only 2 of 9 openings win: a1 c3"),
        ("a1 c1 b2 a3 c3", "Only 5 of 9 openings win: a1 c1 b2 a3 c3"),
    ],
)
def test_a_place_is_named_only_if_exactly_its_openings_win(winners, said):
    start = solver.query("tictactoe")
    moves = [replace(m, value="win") if m.move in winners else m for m in start.moves]
    assert said in summary_lines(
        solver.solve("tictactoe"), replace(start, value="win", moves=moves)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_tables_folder_may_have_any_name(tmp_path):
    folder = tmp_path / os.fsdecode(b"a b%20=\xff")
    assert solver.query("tictactoe", tables=folder).remoteness == 9


def test_no_table_stores_nothing(run, tmp_path):
    result = run("solve", "tictactoe", "--no-table", "--json", "--tables", tmp_path / "new")
    summary = json.loads(result.stdout)
    assert (summary["value"], summary["remoteness"], summary["table"]) == ("draw", 9, None)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.full
def test_a_remoteness_past_255(run):
    assert "wins in 502 plies" in run("solve", "oddswins:cells=1001").stdout


def test_a_user_s_mistake_gives_their_line_and_leaves_nothing(run, tables, tmp_path):
    (tmp_path / "broken.py").write_text(
        "from games import Game\nclass Broken(Game):\n    def start(self): return 1 // 0\n"
    )
    result = run("solve", tmp_path / "broken.py")
    assert result.exit_code == 1 and "broken.py, line 3" in result.stderr
    assert list(tables.iterdir()) == []


def test_games_says_which_are_solved(run, tables):
    solver.solve("misox"), solver.solve("oddswins:cells=5")
    games = {game["name"]: game for game in json.loads(run("games", "--json").stdout)}
    assert list(games) == list(CATALOGUE)
    assert [name for name, game in games.items() if game["solved"]] == ["misox"]
    assert games["oddswins"]["tables"] == ["oddswins:cells=5"]
    assert "cells=12 mode=choose" in run("games").stdout


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_example_on_each_rules_page_reads_back(run, name):
    *_, game, position = shlex.split(run("rules", name).stdout.splitlines()[-1])
    start = start_position(loaded := solver.load_game(game))
    played = play_moves(loaded, start, solver.rules(name).example_moves)
    assert read_position(loaded, position) == played != start


def test_tables_are_listed_with_sizes_and_removed(run, tables):
    for name in "quox", "oddswins:cells=5", "misox":
        solver.solve(name)
    (tables / "README.md").write_text("Not a table.")
    (tables / "quox" / "part-00000.parquet").unlink()
    listed = json.loads(run("tables", "--json").stdout)
    assert [(table["game"], table["status"]) for table in listed] == [
        ("oddswins:cells=5", "ready"),
        ("quox", "damaged"),
        ("tictactoe:misere", "ready"),
    ]
    assert listed[2]["bytes"] == sum(f.stat().st_size for f in tables.glob("tictactoe_misere/*"))
    for name in "misox", "quox", "oddswins_cells-5":
        assert "Removed" in run("tables", "--remove", name).stdout
    assert [path.name for path in tables.iterdir()] == ["README.md"]
    assert "no tables" in run("tables").stdout


@pytest.mark.parametrize(("typed", "offered"), [("qu", "query"), ("solve rub", "rubiks-magic")])
def test_completion(run, monkeypatch, typed, offered):
    assert "_SOLVOX_COMPLETE" in run("completion", "zsh").stdout
    monkeypatch.setenv("_SOLVOX_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"solvox {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert run().stdout == f"plain,{offered}\n"


def test_colour_is_for_terminals_that_want_it(run):
    assert "\x1b" not in run("query", "tictactoe").stdout
    assert "\x1b[" in in_terminal([*SOLVOX, "query", "tictactoe"])
    assert "\x1b" not in in_terminal([*SOLVOX, "query", "tictactoe"], NO_COLOR="1")


def test_a_bar_shows_the_time_left_only_on_a_terminal():
    script = """
import sys, time
from solver.cli.output import TerminalProgress
with TerminalProgress() as progress:
    for done in 1, 4:
        progress.update("Solving", done, 5)
        while progress._painter.is_alive() and getattr(progress._bar, "n", None) != done:
            time.sleep(0.01)
    time.sleep(0 if sys.stderr.isatty() else 0.6)
"""
    command = [sys.executable, "-c", script]
    assert re.search(r"Solving +80% .* \d\d:\d\d left", in_terminal(command))
    assert subprocess.run(command, capture_output=True).stderr == b""


def test_a_closed_pipe_ends_quietly():
    solver.solve("tictactoe")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*SOLVOX, "query", "tictactoe"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*SOLVOX, "rules", "quox"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device.\n")


def test_ctrl_c_leaves_no_table_and_no_traceback(tables):
    command = [*SOLVOX, "query", "connect-four:cols=6,rows=4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "Solving it now" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert (process.returncode, errors.splitlines()[-1]) == (130, "Interrupted.")
    assert not list(tables.glob("**/_manifest.json"))


@pytest.mark.parametrize("game", ["rubiks-magic", "misox", "wildox", "diox", "connect-four"])
def test_the_rules_say_how_long_a_line_is(game):
    text = solver.rules(f"{game}:line=2").rules
    assert "line of 2 of" in text or "line is 2 of" in text
    assert text.startswith("Misère") == (game == "misox")


@pytest.mark.parametrize(
    "words",
    ["games", "tables", "query quox", "stats quox", "compare quox blox", "sweep quox rows=2"],
)
def test_json_and_csv_exclude_each_other(run, words):
    result = run(*words.split(), "--json", "--csv")
    assert result.exit_code == 2 and "--json cannot go with --csv" in result.stderr
