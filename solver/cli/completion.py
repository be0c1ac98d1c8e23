import click
from click.shell_completion import shell_complete

from solver.cli import solvox
from solver.cli.options import subcommand, tables_option


@subcommand("completion", "bash >> ~/.bashrc", "fish > ~/.config/fish/completions/solvox.fish")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@tables_option
def command(shell: str, tables: str | None) -> None:
    """Print a shell's completion script."""
    shell_complete(solvox, {}, "solvox", "_SOLVOX_COMPLETE", f"{shell}_source")
