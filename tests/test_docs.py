"""The examples in the README and docs/ print what they show, and their links lead somewhere.

A `console` block holds `$ solvox ...` commands, each followed by its output, and a `pycon` block
is a doctest. In output, `...` stands for any lines, or for part of one. The tutorial is followed
step by step in an empty folder.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import solver
from solver.cli import solvox

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "tables" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs" / "adding-a-game.md"
EXAMPLES = ROOT / "docs" / "examples"
COMPILING_MUCH = {"analysis.md", "game-reference.md"}
CONTEXT = click.Context(solvox)
COMMANDS = {name: solvox.get_command(CONTEXT, name) for name in solvox.list_commands(CONTEXT)}

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
ELISION = re.compile(r"(?<![./])\.\.\.(?![./])")  # not the empty cells in X../.../...
LINK = re.compile(r'(?<=\]\()[^)\s]+|(?<=src=")[^"]+')


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [body for kind, body in BLOCK.findall(text_of(page)) if kind == language]


def prose(page):
    return BLOCK.sub("", text_of(page))


def each_page(pages):
    return pytest.mark.parametrize(
        "page", list(pages), ids=lambda page: str(page.relative_to(ROOT))
    )


def fits(shown, printed):
    def pattern(line):
        if line.strip() == "...":
            return r"(?:.*\n)*"
        return ".*".join(map(re.escape, ELISION.split(line.rstrip()))) + r" *\n"

    whole = "".join(map(pattern, shown.rstrip().splitlines()))
    return re.fullmatch(whole + r"\n*", printed) is not None


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def clone(tmp_path, tables, monkeypatch):
    """A working folder with the example games, and no tables yet."""
    shutil.copytree(EXAMPLES, tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)


def assert_commands_print_what_is_shown(block, run):
    before, *examples = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert not before, "A console block begins with a command."
    for example in examples:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "solvox", f"Put this in an sh block: {command}"
        done = run(*arguments)
        printed = done.stderr if shown.startswith("Error:") else done.stdout
        assert fits(shown, printed), f"$ {command}\n{done.output}"
        assert bool(done.exit_code) == shown.startswith("Error:"), f"$ {command}"


@each_page(
    pytest.param(page, marks=[pytest.mark.slow] if page.name in COMPILING_MUCH else [])
    for page in PAGES
    if blocks(page, "console") and page != TUTORIAL
)
def test_commands(page, clone, run):
    for block in blocks(page, "console"):
        assert_commands_print_what_is_shown(block, run)


def test_the_tutorial_builds_the_shipped_game(tmp_path, tables, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    source, path = "", tmp_path / "kayles.py"
    for language, block in BLOCK.findall(text_of(TUTORIAL)):
        if language == "console":
            assert_commands_print_what_is_shown(block, run)
        else:
            source += block
            path.write_text(source)
            summary = solver.solve(path)
            assert (summary.value, summary.remoteness, summary.positions) == ("win", 7, 512)
    shipped = EXAMPLES / "kayles.py"
    assert summary.rows == solver.solve(shipped).rows == 272
    assert solver.query(path, "II.III...").moves == solver.query(shipped, "II.III...").moves

    (dice,) = blocks(ROOT / "docs" / "game-reference.md", "python")
    (tmp_path / "dice_kayles.py").write_text(dice)
    chances = solver.solve(tmp_path / "dice_kayles.py").chances
    assert chances == solver.solve(EXAMPLES / "dice_kayles.py").chances


@each_page([page for page in PAGES if blocks(page, "pycon")])
def test_python(page, clone):
    session = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, None, None)
    failed, tried = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(examples)
    assert tried
    assert not failed


@each_page(PAGES)
def test_links(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    relative = [link for link in LINK.findall(prose(page)) if "://" not in link]
    assert [link for link in relative if not leads_somewhere(link)] == []


def test_each_command_is_a_function_of_the_same_name_but_for_the_exceptions_stated():
    assert set(COMMANDS) - set(solver.__all__) == {"tables", "completion"}


def test_each_flag_in_the_manual_exists():
    options = [option for command in COMMANDS.values() for option in command.params]
    flags = {"--help", *(flag for option in options for flag in option.opts)}
    shown = {
        flag for page in PAGES for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", prose(page))
    }
    assert shown - flags == set()


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("a\n...\nd", "a\nb\nc\nd\n", True),
        ("solved in ... s", "solved in 0.1 s\n", True),
        ("a", "a\nb\n", False),
        ("a ... d", "a b\nc d\n", False),
        ("X../.../...", "X../.O./...\n", False),
    ],
)
def test_only_an_elision_excuses_a_difference(shown, printed, expected):
    assert fits(shown, printed) == expected
