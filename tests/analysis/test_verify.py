import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest

import solver
from games import DRAW, LOSS, WIN, PlacingGame
from solver.analysis.verify import verify_table
from solver.rules.plain import PlainRules
from solver.tables import verifying
from solver.tables.manifest import write_manifest
from tests.analysis.forging import forge, forge_as
from tests.analysis.own_games import Countdown, Rings
from tests.tuned import tuned_table

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
both_modes = pytest.mark.parametrize("every", [False, True], ids=["plain", "compiled"])


def address(game, text):
    rules = solver.load_game(game)
    key = rules.canonical(PlacingGame.parse(rules, text))  # which takes more than play reaches
    return rules.tier(key), key


def put(game, text, *row):
    return lambda rows: rows.__setitem__(address(game, text), list(row))


FAULTS = {
    "value": (put("tictactoe", "XO./.X./...", DRAW, 4), "its moves give"),
    "remoteness": (put("tictactoe", "XO./.X./...", LOSS, 2), "its moves give"),
    "ending": (put("tictactoe", "XXX/OO./...", WIN, 0), "its moves give"),
    "missing": (lambda rows: rows.pop(address("tictactoe", "XO./.X./...")), "A row is missing"),
    "no start": (lambda rows: rows.pop((0, 0)), "The start has no row"),
    # Finished, and rightly valued: nothing is wrong with this row but that it is there.
    "extra": (put("tictactoe", "XXX/OOO/...", LOSS, 0), "is extra: no game reaches it"),
    "image": (lambda rows: rows.update({(1, 4): [DRAW, 8]}), "is extra"),
    "tier": (lambda rows: rows.update({(2, 1): [DRAW, 8]}), "is extra"),
}


@pytest.mark.parametrize(
    "game",
    [
        *("tictactoe", "misox", "quox", "diox", "oddswins:cells=41", "winners-or-losers"),
        *("quixo:side=2", "rubiks-magic:rows=2,cols=3", Countdown, Rings),
        *(f"{EXAMPLES}/pong_hau_ki.py", f"{EXAMPLES}/dice_kayles.py:misere"),
    ],
    ids=lambda game: str(game)[-30:],
)
def test_a_sound_table_passes_on_every_row(game):
    verification = solver.verify(game)
    assert (verification.checked, verification.seed) == (solver.solve(game).rows, None)
    assert "Checked every row under the plain rules" in repr(verification)


@pytest.mark.slow
@both_modes
def test_a_forged_copy_with_no_fault_passes(tables, every):
    forge("tictactoe", lambda rows: None, group_rows=16)
    assert solver.verify("tictactoe", all=every).checked == 765


@both_modes
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_behind_valid_checksums_and_census_is_found(tables, run, fault, every):
    edit, message = FAULTS[fault]
    forge("tictactoe", edit)
    result = run("verify", "tictactoe", *["--all"] * every)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert ".parquet" in result.stderr and "solvox solve tictactoe --force" in result.stderr


@pytest.mark.slow
@both_modes
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({(0, 7): [DRAW, -1], (0, 8): [DRAW, -1]}, "is extra"),  # each has a parent
        ({(0, n): [DRAW, -1] for n in range(4)}, "holds draw, endless, but .* draw in 1"),
        ({(0, 5): [DRAW, 5], (0, 6): [DRAW, 4]}, "its moves give"),
        ({(0, 5): [WIN, 5], (0, 6): [LOSS, 4]}, "its moves give"),
    ],
)
def test_a_loop_cannot_prop_up_a_fault(tables, edit, message, every):
    forge(Rings, lambda rows: rows.update(edit))
    with pytest.raises(solver.TableError, match=message):
        solver.verify(Rings, all=every)


@pytest.mark.parametrize("factor", [2, 1 << 54])
def test_chances_must_be_exact_and_in_lowest_terms(tables, factor):
    def edit(rows):
        value, remoteness, *chances = rows[0, 0]
        win, draw, loss, whole = (share * factor for share in chances)
        nudge = factor > 2  # too small for a float to see
        rows[0, 0] = [value, remoteness, win + nudge, draw - nudge, loss, whole]

    forge("diox", edit)
    with pytest.raises(solver.TableError, match="its moves give win 177/256"):
        solver.verify("diox")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"wins": 1}, "summary counts 1 wins"), ({"value": "win"}, "gives the start as win in 9")],
)
def test_a_wrong_summary_is_found(tables, change, message):
    table = solver.open_table("tictactoe")
    manifest = table.reader.manifest
    write_manifest(table.folder, dataclasses.replace(manifest, summary=manifest.summary | change))
    with pytest.raises(solver.TableError, match=message):
        solver.verify("tictactoe")


def test_a_flipped_bit_names_the_file(tables, run):
    part = next(solver.open_table("tictactoe").folder.glob("*.parquet"))
    data = bytearray(part.read_bytes())
    data[len(data) // 2] ^= 1
    part.write_bytes(data)
    result = run("verify", "tictactoe")
    assert result.exit_code == 1 and part.name in result.stderr


def verify_in_no_time(**choices):
    return verify_table(tuned_table("tictactoe", verify_seconds=0), **choices)


@pytest.mark.usefixtures("tables")
class TestSample:
    def test_it_says_so(self, run):
        assert "a sample of 100 rows (seed 7)" in repr(verify_in_no_time(seed=7))
        printed = json.loads(run("verify", "tictactoe", "--all", "--json").stdout)
        assert (printed["checked"], printed["seed"], printed["rules"]) == (765, None, "compiled")

    def test_the_seed_alone_decides_what_is_seen(self):
        forge("tictactoe", put("tictactoe", "XXX/OO./...", LOSS, 2))

        def passes(seed):
            try:
                return bool(verify_in_no_time(seed=seed))
            except solver.TableError:
                return False

        first, again = ([passes(seed) for seed in range(8)] for _ in range(2))
        assert first == again and set(first) == {True, False}

    def test_the_census_still_covers_every_row(self):
        forge("tictactoe", FAULTS["extra"][0], recount=False)
        with pytest.raises(solver.TableError, match=r"The census counts .* in tier 6"):
            verify_in_no_time()


def test_it_imports_no_engine_and_a_small_table_needs_no_compiler():
    solver.solve("tictactoe")
    code = (
        "import solver, sys; solver.verify('tictactoe'); solver.compare('tictactoe', 'tictactoe');"
        "print([name for name in sys.modules if name.startswith(('solver.engines', 'numba'))])"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert printed.stdout == "[]\n", printed.stderr


def test_a_users_game_is_verified_against_its_plain_rules_even_with_all(tables, monkeypatch):
    """As if the compiler had taken the game for its misère form, in the solve and in the check."""
    game, mistaken = Countdown(), Countdown(misere=True)
    forge_as(game, mistaken)
    monkeypatch.setattr(verifying, "compiled_rules", lambda *_: PlainRules(mistaken))
    monkeypatch.setattr(verifying, "fastest_rules", lambda *_: PlainRules(mistaken))
    with pytest.raises(solver.TableError, match=r"disagrees with ending\(\)") as caught:
        solver.verify(game, all=True)
    assert "compiled rules differ" in str(caught.value) and "--force" not in str(caught.value)
