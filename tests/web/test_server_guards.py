import pytest

import solver
from solver.web.guard import Guard
from tests.web.served_games import BARE, write_game

GETS = ("/api/query", "/page/game", "/page/line", "/page/scenes", "/page/solve")


@pytest.mark.parametrize(
    "host",
    ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "192.0.2.1", "a@[::1]"],
)
def test_another_host_name_is_refused(client, host):
    for path in "/", "/api/games", "/static/icon.svg":
        response = client.get(path, headers={"Host": host})
        assert response.status_code == 403
        assert "does not answer to the name" in response.json()["detail"]


@pytest.mark.parametrize("host", ["localhost:1234", "LOCALHOST", "127.0.0.1:80", "[::1]:8000"])
def test_the_machines_own_names_are_answered(client, host):
    assert client.get("/", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    ("bound", "asked", "is_answered"),
    [
        ("0.0.0.0", "192.0.2.1:8000", True),
        ("0.0.0.0", "other.test", False),
        ("lab.test", "lab.test:8000", True),
        ("192.0.2.1", "192.0.2.2", False),
    ],
)
def test_the_host_option_decides_which_names_are_answered(bound, asked, is_answered):
    assert Guard(None, bound).answers_to(asked) == is_answered


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"},
    ],
)
def test_another_origin_is_refused(client, headers):
    for method, path in ("GET", "/api/query"), ("POST", "/page/solve"), ("OPTIONS", "/page/solve"):
        response = client.request(method, f"{path}?game=quox:rows=1", headers=headers)
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert client.get("/page/solve?game=quox:rows=1").json() == {"state": "idle"}


def test_a_link_from_another_site_opens_the_page(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    response = client.get("/?game=tictactoe", headers=headers)
    assert response.status_code == 200
    assert response.headers["content-security-policy"].startswith("default-src 'self';")


def test_a_request_never_loads_a_file(serve, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = serve(write_game(tmp_path, BARE))
    other = write_game(tmp_path, f"open('loaded', 'w').close()\n{BARE}", "other.py")
    for game in (
        other,
        "./other.py",
        "other.py:heap=2",
        "./heap.py/../other.py",
        "./heap.py:other.py",
    ):
        for path in GETS:
            assert client.get(path, params={"game": game}).status_code == 400
        assert client.post("/page/solve", params={"game": game}).status_code == 400
        assert (
            client.get("/page/scenes", params={"game": "quox", "beside": game}).status_code == 400
        )
    assert not (tmp_path / "loaded").exists()


def test_a_game_from_the_command_line_answers_to_its_path(serve, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_game(tmp_path, BARE)
    client = serve("heap.py")
    expected = solver.query(f"{path}:heap=3").to_dict()
    for name in path, "./heap.py", "heap.py":
        assert client.get("/api/query", params={"game": f"{name}:heap=3"}).json() == expected


def test_only_the_pages_own_files_are_served(client):
    assert client.get("/static/js/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_a_get_never_solves(serve, tables):
    client = serve()
    statuses = [client.get(path, params={"game": "tictactoe"}).status_code for path in GETS]
    assert statuses == [409, 200, 200, 200, 200]
    assert "solvox solve tictactoe" in client.get("/api/query?game=tictactoe").json()["detail"]
    assert client.get("/page/solve?game=tictactoe").json() == {"state": "idle"}
    assert list(tables.iterdir()) == []
