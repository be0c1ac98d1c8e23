import re
import signal
import socket
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.web.served_games import HELD, write_game


def test_a_port_in_use_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--port", port, "--no-browser")
    assert result.exit_code == 1
    assert f"Port {port} is in use" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--port", "70000"], "port must be from 0 to 65,535"),
        (["tictacto"], "Did you mean 'tictactoe'?"),
        (["./absent.py"], "Cannot read the game file"),
    ],
)
def test_a_wrong_call_is_refused_before_the_server_starts(run, words, message):
    result = run("serve", "--no-browser", *words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[web]"' in run("serve").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
@pytest.mark.parametrize(("stop", "code"), [("SIGINT", 0), ("SIGKILL", -9)])
def test_it_serves_on_loopback_and_its_solve_ends_with_it(tmp_path, tables, stop, code):
    (tmp_path / "hold").touch()
    game = write_game(tmp_path, HELD)
    # A test run in the background inherits SIGINT ignored.
    script = (
        "import signal, solver.cli; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "solver.cli.main()"
    )
    command = [sys.executable, "-c", script, "serve", game, "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            said = next(line for line in server.stdout if "explorer" in line)
            url = re.search(r"(http://127\.0\.0\.1:\d+/)\?game=\S*heap\.py", said)[1]
            httpx.post(f"{url}page/solve", params={"game": game}, trust_env=False, timeout=60)
            assert len(psutil.Process(server.pid).children()) == 1
            server.send_signal(getattr(signal, stop))
            _, errors = server.communicate(timeout=60)  # the solve holds the pipe open too
        finally:
            server.kill()
    assert (server.returncode, "Traceback" in errors) == (code, False)
