"""Installed afresh outside the checkout, as a user would have it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import httpx
import pytest

from solver.version import __version__

pytestmark = pytest.mark.release

ROOT = Path(__file__).parents[2]
STATIC = ROOT / "solver" / "web" / "static"
TO_PANDAS = "import solver; print(solver.solve('tictactoe').to_pandas().positions[0])"
NEEDING_EXTRAS = {
    "web": ["solvox", "serve", "--port", "0", "--no-browser"],
    "plot": ["solvox", "stats", "tictactoe", "--plot", "census.svg"],
    "cluster": ["solvox", "solve", "quox", "--cluster", "local", "--threads", "2", "--json"],
    "pandas": ["python", "-c", TO_PANDAS],
}

each_source = pytest.mark.parametrize("source", ["wheel", "git"], scope="module")


class User:
    """Someone with an empty home, who installs solvox in a new virtual environment."""

    def __init__(self, folder, *requirements):
        self.home, self.work = folder / "home", folder / "work"
        self.home.mkdir()
        self.work.mkdir()
        venv.create(folder / "venv")
        self.programs = sysconfig.get_path("scripts", "venv", {"base": folder / "venv"})
        pip = [sys.executable, "-m", "pip", "--python", folder / "venv"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", *requirements], check=True)

    def start(self, program, *arguments):
        unset = ("SOLVOX_", "PYTHON", "XDG_", "NUMBA_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
        env |= {"HOME": str(self.home), "PATH": self.programs + os.pathsep + env["PATH"]}
        command = [shutil.which(program, path=env["PATH"]), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.work, env=env, **pipes)

    def run(self, *command, code=0):
        """Its output, or its errors if it is meant to fail."""
        with self.start(*command) as process:
            try:
                output, errors = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == code, errors
        return errors if code else output


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from the source archive, which tests that too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as one commit, so that edits are tested before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    subprocess.run([*git, "add", "--all"], cwd=ROOT, check=True)
    subprocess.run([*git, *author, "commit", "--quiet", "--no-gpg-sign", "-m", "All"], check=True)
    return folder


@pytest.fixture(scope="module")
def url(source, wheel, repository):
    # An older pip takes extras only with a URL that has a host.
    git = repository.as_uri().replace("file://", "git+file://localhost")
    return {"wheel": wheel.as_uri(), "git": git}[source]


@pytest.fixture(scope="module")
def without_extras(url, tmp_path_factory):
    return User(tmp_path_factory.mktemp("core"), f"solvox @ {url}")


@pytest.fixture(scope="module")
def with_extras(url, tmp_path_factory):
    return User(tmp_path_factory.mktemp("all"), f"solvox[all] @ {url}")


@pytest.fixture(scope="module")
def at_the_floors(wheel, tmp_path_factory):
    if sys.version_info >= (3, 13):
        pytest.skip("The floors have no wheels for this Python.")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [each for name in NEEDING_EXTRAS for each in project["optional-dependencies"][name]]
    required = project["dependencies"] + extras
    floors = [each.partition(",")[0].replace(">=", "==") for each in required]
    assert all("==" in floor for floor in floors)
    return User(tmp_path_factory.mktemp("floors"), wheel, *floors)


@pytest.mark.parametrize(
    ("game", "positions"),
    [("tictactoe", 5478), ("quox", 512), ("rubiks-magic:rows=3,cols=3", 549_331)],
)
def test_it_solves_and_answers_with_the_oldest_dependencies(at_the_floors, game, positions):
    def solvox(command, *arguments):
        return at_the_floors.run("solvox", command, game, *arguments)

    summary = json.loads(solvox("solve", "--json"))
    assert summary["positions"] == positions
    assert json.loads(solvox("query", "--no-solve", "--json"))["value"] == summary["value"]
    solvox("verify")
    solvox("export", "--limit", "9", "--output", "some.parquet")
    assert len(solvox("query", "--batch", "some.parquet").splitlines()) == 10


def test_the_wheel_holds_the_two_typed_packages_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"solver/py.typed", "games/py.typed"} <= names
    tops = {name.partition("/")[0] for name in names}
    assert tops == {"solver", "games", f"solvox-{__version__}.dist-info"}
    assert not any("__pycache__" in name for name in names)


@each_source
@pytest.mark.parametrize("install", ["without_extras", "with_extras"])
def test_it_solves_into_the_data_folder_and_answers(install, url, request):
    user = request.getfixturevalue(install)
    assert user.run("solvox", "--version") == f"solvox {__version__}\n"
    assert str(ROOT) not in user.run("python", "-c", "import solver, games; print(solver, games)")
    summary = json.loads(user.run("solvox", "solve", "tictactoe", "--json"))
    assert (summary["value"], summary["positions"]) == ("draw", 5478)
    assert Path(summary["table"]).is_relative_to(user.home)
    answer = user.run("solvox", "query", "tictactoe", "XO./.X./...", "--no-solve")
    assert "O to move loses in 4 plies" in answer


@pytest.mark.parametrize("source", ["wheel"], scope="module")
@pytest.mark.parametrize(
    ("game", "positions"), [("rubiks-magic:rows=3,cols=3", 549_331), ("./own.py:cols=4", 111_973)]
)
def test_the_block_engine_and_a_users_game_need_no_extra(without_extras, game, positions):
    shutil.copy(ROOT / "docs" / "examples" / "tictactoe.py", without_extras.work / "own.py")
    summary = json.loads(without_extras.run("solvox", "solve", game, "--tables", "mine", "--json"))
    assert summary["positions"] == positions
    assert Path(summary["table"]).parent == without_extras.work / "mine"


@each_source
@pytest.mark.parametrize("extra", NEEDING_EXTRAS)
def test_a_missing_extra_names_its_install_command(without_extras, extra):
    errors = without_extras.run(*NEEDING_EXTRAS[extra], code=1)
    assert f'pip install ".[{extra}]"' in errors.splitlines()[-1]
    assert extra == "pandas" or "Traceback" not in errors


@each_source
def test_all_brings_plots_pandas_and_the_cluster(with_extras):
    use_plots_pandas_and_the_cluster(with_extras)


@each_source
def test_every_file_of_the_explorer_is_served(with_extras):
    fetch_every_file_of_the_explorer(with_extras)


def test_the_extras_work_with_their_oldest_dependencies(at_the_floors):
    use_plots_pandas_and_the_cluster(at_the_floors)
    fetch_every_file_of_the_explorer(at_the_floors)


def use_plots_pandas_and_the_cluster(user):
    user.run(*NEEDING_EXTRAS["plot"])
    assert "<svg" in (user.work / "census.svg").read_text(encoding="utf-8")
    assert user.run(*NEEDING_EXTRAS["pandas"]) == "5478\n"
    assert json.loads(user.run(*NEEDING_EXTRAS["cluster"], "--force"))["positions"] == 512


def fetch_every_file_of_the_explorer(user):
    files = [file for file in STATIC.rglob("*") if file.is_file()]
    with user.start(*NEEDING_EXTRAS["web"]) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            assert address, server.stderr.read()
            with httpx.Client(base_url=address[0], trust_env=False, timeout=60) as client:
                assert client.get("/").content == (STATIC / "index.html").read_bytes()
                for file in files:
                    served = client.get(f"/static/{file.relative_to(STATIC).as_posix()}")
                    assert served.content == file.read_bytes(), file
                assert client.get("/docs/static/swagger-ui-bundle.js").status_code == 200
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("bash"), reason="It needs bash.")
@pytest.mark.parametrize("source", ["wheel"], scope="module")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sol", ["solve"]), ("query qu", ["quixo", "quox"]), ("solve quox --no-t", ["--no-table"])],
)
def test_bash_completes_commands_games_and_options(without_extras, typed, offered):
    script = f"""
        eval "$(solvox completion bash)"
        COMP_WORDS=(solvox {typed}) COMP_CWORD={len(typed.split())}
        $(complete -p solvox | sed 's/.*-F //')
        echo "${{COMPREPLY[@]}}"
    """
    assert sorted(without_extras.run("bash", "-c", script).split()) == offered
