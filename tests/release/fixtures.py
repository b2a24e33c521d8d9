"""Where each release's records lie, and how they are stored."""

import gzip
import json
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "fixtures/releases"


def releases():
    """A folder for each, named after its version."""
    return sorted(FOLDER.iterdir())


def write_table(path, table):
    """A dict as JSON, with a line for each key."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_table(path):
    return json.loads(path.read_text())


def state_path(release, name):
    """The file for what the case `name` saved."""
    return release / "states" / (name.replace(": ", "-").replace(" ", "-") + ".gz")


def write_state(release, name, data):
    path = state_path(release, name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0))


def read_state(release, name):
    return gzip.decompress(state_path(release, name).read_bytes())
