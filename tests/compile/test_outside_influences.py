"""Ways in which compiled rules could answer otherwise than plain Python."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import solver
from games.kit.errors import MOVES
from solver.rules.compiling import compiled_rules
from tests.compile.test_translation import calling

ODD = frozenset({1, 3, 5})
SETS = [{1, 2}, {2, 3}]


@numba.njit
def wrapping(number):
    return number * 6364136223846793005 % 1009


def first(items):
    return items[0]


def by_another_name(state):
    items = ODD
    return items[state % 2]


def test_a_helper_that_its_author_compiled_is_left_to_plain_python():
    with pytest.raises(solver.RulesError, match="Remove numba's decorator"):
        compiled_rules(calling(lambda state: wrapping(state)))


@pytest.mark.parametrize(
    "rule",
    [
        lambda state: ODD[state % 2],
        lambda state: len(ODD[: state % 2]),
        lambda state: SETS[state % 2][0],
        lambda state: first(ODD),
        lambda state: ODD.index(state),
        lambda state: next(reversed(ODD)),
        by_another_name,
    ],
)
def test_a_constant_set_is_not_indexed(rule):
    with pytest.raises(solver.RulesError, match="cannot be compiled"):
        compiled_rules(calling(rule))


@pytest.mark.slow
def test_a_constant_set_still_compiles_where_python_allows_it():
    def rule(state):
        return (state in ODD) + sum(ODD) + len(set(ODD)) + max(SETS[state % 2])

    rules = compiled_rules(calling(rule))
    children = rules.expand(np.arange(1, 5), np.empty(MOVES, np.int64)).children
    assert (children.tolist(), rules.handed_back) == ([16, 14, 16, 14], 0)


@pytest.mark.slow
def test_indexes_are_checked_whatever_the_environment_says(tmp_path):
    (tmp_path / "reach.py").write_text(
        "import numpy as np\n"
        "from games import Game\n"
        "from solver.rules.compiling import compiled_rules\n"
        "class Reach(Game):\n"
        "    table = (4, 5, 6)\n"
        "    def start(self): return 0\n"
        "    def ending(self, state): return None\n"
        "    def moves(self, state): yield self.table[state] & 7\n"
        "compiled_rules(Reach()).expand(np.array([3]), np.empty(1 << 16, np.int64))\n"
    )
    settings = os.environ | {"NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "reach.py"]
    ran = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
    assert "line 8: IndexError" in ran.stderr
