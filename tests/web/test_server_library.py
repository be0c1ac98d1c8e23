import gc
import shutil
import weakref
from pathlib import Path

import solver
from solver.web.library import TABLES_KEPT_OPEN, Library
from tests.web.served_games import BARE, write_game


def test_a_table_is_noticed_when_it_comes_goes_and_is_replaced(serve, tables):
    client = serve()

    def ask():
        return client.get("/api/query?game=oddswins")

    assert ask().status_code == 409
    folder = solver.solve("oddswins").table
    assert ask().json()["value"] == "loss"
    solver.remove_table("oddswins")
    assert ask().status_code == 409
    shutil.move(solver.solve("oddswins:misere").table, folder)
    assert "not for oddswins" in ask().json()["detail"]
    solver.solve("oddswins", force=True)
    assert ask().json()["value"] == "loss"


def test_a_damaged_table_gives_its_fault_and_no_values(serve, tables):
    part = next(Path(solver.solve("oddswins").table).glob("*.parquet"))
    part.write_bytes(part.read_bytes()[:-9])
    client = serve()
    scene = client.get("/page/scenes?game=oddswins").json()["scene"]
    assert part.name in scene["problem"]
    assert [move["outcome"] for move in scene["moves"]] == [None] * 3
    assert client.get("/api/query?game=oddswins").json() == {"detail": scene["problem"]}


def test_few_tables_stay_open():
    library, opened = Library(), []
    for cells in range(1, TABLES_KEPT_OPEN + 4):
        solver.solve(name := f"winners-or-losers:cells={cells}")
        assert library.variant(name).table() is library.variant(name.upper()).table()
        opened.append(weakref.ref(library.variant(name).table()))
    gc.collect()
    assert sum(table() is not None for table in opened) == TABLES_KEPT_OPEN


def test_an_edited_game_is_loaded_again(serve, tables, tmp_path):
    path = write_game(tmp_path, BARE)
    client = serve(path)
    assert solver.solve(path).value == "win"
    assert client.get("/api/query", params={"game": path}).json()["value"] == "win"
    write_game(tmp_path, BARE.replace("min(state, 2)", "min(state, 2 * 3)"))
    assert client.get("/api/query", params={"game": path}).status_code == 409
    assert solver.solve(path).value == "loss"
    assert client.get("/api/query", params={"game": path}).json()["value"] == "loss"


def test_a_fault_in_a_users_game_names_its_line_and_spares_the_others(serve, tables, tmp_path):
    path = write_game(tmp_path, BARE)
    client = serve(path)
    write_game(tmp_path, BARE.replace("return self.heap", "return 1 // 0"))
    response = client.get("/page/scenes", params={"game": path})
    assert response.status_code == 500
    assert f"{path}, line 11" in response.json()["detail"]
    assert "tictactoe" in [game["name"] for game in client.get("/page/games").json()]


def test_an_older_table_counts_as_solved_unless_it_is_wrong(serve, tables):
    older = Path(__file__).parents[1] / "data" / "older_tables"
    shutil.copytree(older / "ffd1df5", tables, dirs_exist_ok=True)
    (part,) = tables.glob("narrow_*/*.parquet")
    part.write_bytes(part.read_bytes()[:-1])
    client = serve(older / "ring.py", older / "narrow.py")

    def scene(game):
        return client.get("/page/scenes", params={"game": str(older / f"{game}.py")}).json()[
            "scene"
        ]

    assert scene("ring")["has_table"]
    assert not scene("narrow")["has_table"]
    assert scene("narrow")["problem"] is None
