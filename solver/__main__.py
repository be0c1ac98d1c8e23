"""The `solvox` command, which is also `python -m solver`."""

import gc


def main() -> None:
    gc.disable()  # imports make many objects and no garbage; `cli.main` turns it on again
    from solver import cli

    cli.main()


if __name__ == "__main__":
    main()
