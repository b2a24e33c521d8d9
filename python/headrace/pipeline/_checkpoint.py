"""The format of checkpoints, which docs/resuming.md describes. Old versions must stay readable."""

import hashlib
import itertools
import json
import os
from collections.abc import Mapping
from typing import Any

from .._base.files import read_at_most
from .._graph import TRANSFER, Edge, Node
from .._graph.schema import OPERATORS, Kind

_FORMAT, _VERSION = "headrace checkpoint", 1
_MOST_BYTES = 1 << 26
# On an image, each of these is another operator. Released checkpoints name that other one.
_RECORDED_AS = {f"_image_{name}": f"reductions.{name}" for name in ("min", "max", "sum", "mean")}
_FIELDS = {
    "seed": int,
    "batch_size": int,
    "position": list,
    "sources": list,
    "graph": list,
    "data": list,
}
# The readers' arguments that say where files lie. The fingerprint covers what is found there.
_PLACES = {"file_root", "file_list", "files", "annotations_file", "images"}
_PLACES |= {"path", "paths", "index_path", "index_paths"}
_PLACES |= {"preprocessed_annotations", "save_preprocessed_annotations_dir"}
# The loader gives the first to its decoder, and released states of the same loader lack it. The
# others follow from where the data lies, and from what is known of it.
_UNRECORDED = {"adjust_tiff_orientation", "stream", "archive_samples"}


def digest(data: bytes) -> str:
    return hashlib.blake2s(data, digest_size=6).hexdigest()


def describe_graph(nodes: list[Node]) -> list[dict[str, Any]]:
    """The parts of a graph that affect its batches: not devices, names or readers' paths."""
    nodes = [node for node in nodes if node.operator != TRANSFER]
    numbers = {node: number for number, node in enumerate(nodes)}

    def describe(value: Any) -> str:
        if not isinstance(value, Edge):
            return digest(value if isinstance(value, bytes) else b"\0".join(value))
        if value.node.operator == TRANSFER:
            return describe(value.node.inputs[0])
        return f"{numbers[value.node]}.{value.output}"

    def inputs_of(node: Node) -> list[Edge]:
        edges = node.edges()
        is_listed = node.condition is not None and len(edges) > 1  # not if it is the only edge
        return node.inputs + edges[-1:] * is_listed

    return [
        {
            "operator": _RECORDED_AS.get(node.operator, node.operator),
            "inputs": [describe(edge) for edge in inputs_of(node)],
            "arguments": {
                k: describe(v)
                for k, v in node.arguments.items()
                if not _is_reader_text(node, k) and k not in _UNRECORDED
            },
        }
        for node in nodes
    ]


def _is_reader_text(node: Node, name: str) -> bool:
    operator = OPERATORS.get(node.operator)
    return bool(operator and operator.is_reader and operator.parameters[name].kind == Kind.STRING)


def describe_readers(nodes: list[Node]) -> list[dict[str, Any]]:
    """The text arguments by which readers choose what to give, which `describe_graph` omits."""
    return [
        {
            "operator": node.operator,
            "arguments": {
                name: digest(b"\0".join(value))
                for name, value in node.arguments.items()
                if isinstance(value, list) and name not in _PLACES
            },
        }
        for node in nodes
        if node.operator in OPERATORS and OPERATORS[node.operator].is_reader
    ]


def compare_graphs(saved: list[Any], ours: list[dict[str, Any]]) -> None:
    """Raises with the first difference."""
    absent: dict[str, Any] = {}
    for number, (old, new) in enumerate(itertools.zip_longest(saved, ours, fillvalue=absent)):
        if old == new:
            continue
        was, now = (node.get("operator", "nothing") for node in (old, new))
        if was != now:
            reason = f"its step {number} is {was}, and here it is {now}"
        else:
            before, after = old.get("arguments", {}), new["arguments"]
            names = sorted(
                name for name in {*before, *after} if before.get(name) != after.get(name)
            )
            reason = f"its {was} has " + (f"another `{names[0]}`" if names else "other inputs")
        raise ValueError(f"the checkpoint is from another graph: {reason}")


def compare_data(saved: list[Any], ours: list[list[int]]) -> None:
    if saved == ours:
        return
    then, now = ([samples for samples, _ in readers] for readers in (saved, ours))
    if len(then) == len(now) and [not n for n in then] != [not n for n in now]:
        raise ValueError(
            "the checkpoint is from another order of the data: only one of the two reads it as a "
            "stream; give the reader the same `stream` in both"
        )
    reason = (
        "other names or labels" if then == now else f"{sum(then)} samples, and this has {sum(now)}"
    )
    raise ValueError(f"the checkpoint is from another data set: it had {reason}")


def check_format(state: Any, name: str, version: int, fields: Mapping[str, Any]) -> None:
    if not isinstance(state, dict) or state.get("format") != name:
        raise ValueError(f"this is not a {name}; DALI's and PyTorch's own cannot be resumed")
    if state.get("version") != version:
        found = f"{state.get('version')!r:.20}"
        raise ValueError(f"the {name} has version {found}, but this Headrace reads up to {version}")
    for field, kind in fields.items():
        if not isinstance(state.get(field), kind):
            raise ValueError(f"the {name} is damaged: it has no usable {field!r}")


def is_excess(value: Any) -> bool:
    return isinstance(value, int) and abs(value) < 2**31


def _are_nodes(nodes: Any) -> bool:
    return isinstance(nodes, list) and all(
        isinstance(node, dict) and isinstance(node.get("arguments"), dict) for node in nodes
    )


def _are_counts(values: Any, length: int | None = None) -> bool:
    is_list = isinstance(values, list) and length in (None, len(values))
    return is_list and all(isinstance(value, int) and 0 <= value < 2**61 for value in values)


def _are_archives(readers: Any) -> bool:
    return isinstance(readers, list) and all(
        isinstance(counts, list) and _are_counts([n for n in counts if n != -1])
        for counts in readers
    )


def dump(state: Mapping[str, Any]) -> bytes:
    return json.dumps({"format": _FORMAT, "version": _VERSION, **state}).encode()


def load(data: bytes | str | os.PathLike[str]) -> dict[str, Any]:
    """From a checkpoint, or from a path object that names its file."""
    if isinstance(data, os.PathLike):
        try:
            return load(read_at_most(data, _MOST_BYTES, "a checkpoint"))
        except ValueError as error:
            raise ValueError(f"{os.fspath(data)}: {error}") from None
    if not isinstance(data, bytes | bytearray | str):
        raise TypeError(
            f"`checkpoint` must be what checkpoint() gave or a Path, not {type(data).__name__}"
        )
    if len(data) > _MOST_BYTES:
        raise ValueError("a checkpoint is over the limit of 64 MiB")
    try:
        state: dict[str, Any] = json.loads(data.lstrip("\ufeff") if isinstance(data, str) else data)
    except (ValueError, RecursionError) as error:
        is_name = isinstance(data, str) and os.path.isfile(data)
        hint = "; to read the file of that name, give it as a Path" * is_name
        raise ValueError(
            f"the checkpoint is damaged or truncated, or is not Headrace's: {error}{hint}"
        ) from None
    check_format(state, _FORMAT, _VERSION, _FIELDS)
    pairs = [state["position"], state["sources"], *state["data"]]
    if (
        not all(_are_counts(pair, 2) for pair in pairs)
        or not _are_counts(state.get("iterator", [0, 0, 0]), 3)
        or not _are_counts(state.get("draws", []))
        or not _are_archives(state.get("archives", []))
        or not is_excess(state.get("excess_of_bad", 0))
        or not _are_nodes(state["graph"])
        or not _are_nodes(state.get("readers", []))
    ):
        raise ValueError(f"the {_FORMAT} is damaged")
    return state
