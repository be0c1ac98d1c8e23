"""The explorer: a server that answers from the tables, and the page that it serves."""

from solver.loading.spec import GameLike
from solver.runtime.machine import require
from solver.tables.folders import Folder

HOST, PORT = "127.0.0.1", 8000


def serve(
    *games: GameLike,
    host: str = HOST,
    port: int = PORT,
    browser: bool = True,
    tables: Folder | None = None,
    trust_symmetries: bool = False,
) -> None:
    """Runs the explorer until it is interrupted. It prints its address; `port=0` takes any port.

    The built-in games are always there. `games` adds your own, and the page opens on the first.
    """
    for module in "fastapi", "fastapi_offline", "uvicorn":
        require(module, "web")
    from solver.web.server import run_until_interrupted

    run_until_interrupted(games, host, port, browser, tables, trust_symmetries)
