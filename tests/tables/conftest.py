import os
import pickle
import traceback

import pytest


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
