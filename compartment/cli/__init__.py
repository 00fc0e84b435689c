"""The command line: one module for each group of commands."""

import gc


def main() -> None:
    # A short command is mostly imports, which leave no garbage. So look for it seldom, and not at the exit.
    gc.set_threshold(100_000)
    from compartment.cli.root import run

    try:
        run()
    finally:
        gc.freeze()
