"""The `headrace` command's subcommands, flags and operands, as its help gives them."""

import contextlib
import io
import os
import re
import runpy
from unittest import mock


def read_help(*command):
    """What `python -m headrace COMMAND --help` prints, on lines too wide to be wrapped."""
    with (
        mock.patch.dict(os.environ, COLUMNS="1000", NO_COLOR="1"),
        mock.patch("sys.argv", ["headrace", *command, "--help"]),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.suppress(SystemExit),
    ):
        runpy.run_module("headrace", run_name="__main__")
    return output.getvalue()


def _describe_command(name, text):
    usage = text.partition("\n")[0].removeprefix(f"usage: {name}")
    usage = re.sub(r"(\[-\S+) \[(\w+)\]", r"\1 \2", usage)  # a flag whose value may be left out
    yield name, []
    for line in re.findall(r"^  (-\S+(?: \S+)*)", text, re.MULTILINE):
        for flag, value in re.findall(r"(--?[\w-]+)(?: ([^-\s]\S*))?", line):
            traits = ["takes a value" if value else "takes no value"]
            choices = value.strip("{},").split(",") if value.startswith("{") else []
            traits += [f"may be {choice}" for choice in choices]
            is_required = re.search(rf" {flag}\b", re.sub(r"\[[^][]*\]", "", usage))
            yield f"{name}({flag})", traits + ["optional"] * (not is_required)
    # What is left of the usage without its flags is like "model [FILE ...]" or "PATH [PATH ...]".
    operands = re.sub(r"\[-[^][]*\]|\[\w+=\]", "", usage)
    pattern = r"(\[?)(\w+)( \[\2 \.\.\.\]| \.\.\.)?"
    for position, (bracket, _, dots) in enumerate(re.findall(pattern, operands)):
        yield f"{name}(operand {position})", ["optional"] * bool(bracket) + ["repeats"] * bool(dots)


def describe(read=read_help):
    text = read()
    description = dict(_describe_command("headrace", text))
    for command in re.findall(r"^    (\w[\w-]*)", text, re.MULTILINE):
        description |= _describe_command(f"headrace {command}", read(command))
    return description
