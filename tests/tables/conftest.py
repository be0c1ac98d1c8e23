import os
import pickle
import shutil
import traceback

import pytest

from tests.tuned import TINY_GROUPS, tuned_table


@pytest.fixture(scope="session")
def solved_in_parts(tmp_path_factory):
    return tmp_path_factory.mktemp("in-parts")


@pytest.fixture
def in_parts(solved_in_parts, tables, monkeypatch):
    """Copies a game's table of many small parts into `tables`. Each game is solved only once."""

    def copy(game):
        with monkeypatch.context() as patch:
            patch.setenv("SOLVOX_TABLES", str(solved_in_parts))
            folder = tuned_table(game, group_rows=TINY_GROUPS).folder
        return shutil.copytree(folder, tables / folder.name)

    return copy


@pytest.fixture
def in_child():
    """Calls a function in a fork. Returns its result or its exception, or None if it died."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")

    def call(function):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                try:
                    outcome = function()
                except BaseException as error:
                    error.add_note(traceback.format_exc())
                    outcome = error
                os.write(writing, pickle.dumps(outcome))
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            sent = pipe.read()
        os.waitpid(child, 0)
        return pickle.loads(sent) if sent else None

    return call
