"""The arguments and options that commands share."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem

from games.kit.errors import UsageError
from solver.loading.catalogue import CATALOGUE
from solver.loading.spec import load_game

Handler = Callable[..., None]

#: The key, in a context's `meta`, of the command's arguments in the order typed.
WORDS_TYPED = "solvox.words"

# An argument that begins with a dash is an option only if it spells a word: -X-/---/--O is a board.
_OPTION = re.compile(r"--|--?(?![-_xo]*$)[a-z][-_a-z]*(=.*)?", re.DOTALL)
_GAME_OPTION = re.compile(r"[a-z]+=|--(rows|cols)\b")
WHERE_OPTIONS_GO = "A game's options follow its name and a colon, as in tictactoe:rows=4,cols=4."


class _Command(click.Command):
    """A command that takes a board which begins with a dash, and explains misplaced options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS_TYPED] = list(args)
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        with_value = {name for option in options if not option.is_flag for name in option.opts}
        known = {name for option in options for name in option.opts}
        words = [
            # A space hides the dash from click, and readers of positions ignore it.
            f" {word}" if before not in with_value | {"--"} and _is_board(word, known) else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        try:
            return super().parse_args(ctx, words)
        except click.UsageError as error:
            if not any(map(_GAME_OPTION.match, set(args) - known)):
                raise
            ctx.fail(f"{error.format_message()}\n{WHERE_OPTIONS_GO}")

    def invoke(self, ctx: click.Context) -> Any:
        require_one_of(json=ctx.params.get("as_json"), csv=ctx.params.get("as_csv"))
        return super().invoke(ctx)


def _is_board(word: str, options: set[str]) -> bool:
    return word[:1] == "-" and word not in ("-", *options) and not _OPTION.fullmatch(word)


def subcommand(name: str, *examples: str) -> Callable[[Handler], click.Command]:
    """Makes a click command. Each example is what follows `solvox NAME` on a command line."""
    lines = "".join(f"\n  solvox {name} {example}".rstrip() for example in examples)
    return click.command(name, cls=_Command, epilog=f"\b\nExample:{lines}")


def complete_game(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
    if begun.startswith((".", "/", "~")):
        return [CompletionItem(begun, type="file")]
    return [CompletionItem(name) for name in CATALOGUE if name.startswith(begun.lower())]


misere_option = click.option("--misere", is_flag=True, help="Swap win and loss at every ending.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
threads_option = click.option(
    "--threads", type=int, metavar="N", help="[default: the cores that may be used]"
)
memory_option = click.option(
    "--memory", metavar="SIZE", help="A cap such as 600M. [default: most of what is free]"
)
seconds_option = click.option(
    "--seconds", type=float, metavar="N", help="Give up after this long, and say what is proved."
)
trust_symmetries_option = click.option(
    "--trust-symmetries", is_flag=True, help="Use your game's symmetries without checking them."
)
_no_solve_option = click.option(
    "--no-solve", is_flag=True, help="Fail if the table is missing, rather than solve it."
)
grundy_option = click.option(
    "--grundy", is_flag=True, help="Add Grundy values. The game must be impartial."
)
value_only_option = click.option(
    "--value-only",
    is_flag=True,
    help="Find win, draw or loss by the quickest engine, with no remoteness. Store nothing.",
)
tables_option = click.option(
    "--tables",
    metavar="DIR",
    type=click.Path(readable=False),
    help="Where tables live. [default: $SOLVOX_TABLES, ./tables, or your data folder]",
)


def solving_options(handler: Handler) -> Handler:
    """Adds the options of a command that solves its game if the table is missing."""
    return _no_solve_option(trust_symmetries_option(handler))


def game_argument(handler: Handler) -> Handler:
    """Adds GAME and --misere, which reach the handler as one loaded `game`."""

    @functools.wraps(handler)
    def with_game(*, game: str, misere: bool, **others: Any) -> None:
        handler(game=load_game(game, misere=misere), **others)

    return click.argument("game", shell_complete=complete_game)(misere_option(with_game))


def require_one_of(**given: object) -> None:
    """Refuses two options that exclude each other."""
    flags = [f"--{name.replace('_', '-')}" for name, setting in given.items() if setting]
    if len(flags) > 1:
        raise UsageError(f"{flags[0]} cannot go with {flags[1]}. Leave one out.")
