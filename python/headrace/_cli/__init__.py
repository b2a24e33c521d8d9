"""The `headrace` command."""

import argparse
import sys
from collections.abc import Sequence

from .. import _core
from . import check, demo, info, install_triton, run, save


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="headrace", description="Fast data loading.")
    parser.add_argument("--version", action="version", version=_core.version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (check, demo, info, install_triton, run, save):
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        if hasattr(module, "add_arguments"):
            module.add_arguments(command)
    options = parser.parse_args(arguments)
    try:
        return options.run(options) or 0
    except (RuntimeError, OSError, MemoryError) as error:
        print(f"headrace: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
