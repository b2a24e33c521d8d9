"""From a saved pipeline back to nodes. The library has checked it by then."""

import json
from typing import Any, NamedTuple

import numpy as np

from .. import _core, types
from .._base.files import Path, read_at_most
from .._graph import TRANSFER, Argument, Edge, Node, count_outputs, default_device
from .._graph.schema import OPERATORS, Kind
from .._sources.node import fed_by_name
from .._sources.video import join_sources

_DEVICE_IDS: dict[int, Any] = {-1: None, -2: "auto", -3: "cpu"}
_MOST_BYTES = 1 << 30


class Saved(NamedTuple):
    nodes: list[Node]
    outputs: list[Edge]
    arguments: dict[str, Any]  # for `Pipeline`
    always_skips: bool  # however much of the data is bad


def _argument(kind: Kind, value: Any, nodes: list[Node]) -> Argument:
    if isinstance(value, dict):
        return _edge(value["edge"], nodes)
    if kind == Kind.STRING:
        return [bytes.fromhex(v["bytes"]) if isinstance(v, dict) else v.encode() for v in value]
    return np.array([float(v["number"] if isinstance(v, dict) else v) for v in value]).tobytes()


def _edge(pair: list[int], nodes: list[Node]) -> Edge:
    return Edge(nodes[pair[0] - 1], pair[1])


def _node(saved: dict[str, Any], nodes: list[Node]) -> Node:
    inputs = [_edge(pair, nodes) for pair in saved["inputs"]]
    operator, device = OPERATORS.get(saved["op"]), saved["device"]
    if device == "follow":
        device = default_device(saved["op"], inputs)
    node = Node(
        saved["op"], device, inputs, name=saved.get("name"), origin=f"saved node {len(nodes) + 1}"
    )
    if operator and node.operator != TRANSFER:
        kinds = {name: operator.parameters[name].kind for name in saved["arguments"]}
        node.arguments = {k: _argument(kinds[k], v, nodes) for k, v in saved["arguments"].items()}
        node.output_count = count_outputs(operator.name, len(inputs), node.arguments)
    if "condition" in saved:
        node.condition = _edge(saved["condition"], nodes)
    if node.operator == "external_source":
        node.feeder = fed_by_name(saved["name"], saved["arguments"].get("repeat_last") == [1])
    if node.operator == "_video_sequences":
        join_sources(node)
    return node


def _read(data: bytes) -> Saved:
    document = json.loads(_core.convert_saved(data))
    nodes: list[Node] = []
    for saved in document["nodes"]:
        nodes.append(_node(saved, nodes))
    options, outputs = document["options"], document["outputs"]
    declared = {
        "output_dtype": [
            types.DALIDataType(o["dtype"]) if o["dtype"] >= 0 else None for o in outputs
        ],
        "output_ndim": [o["ndim"] if o["ndim"] >= 0 else None for o in outputs],
        "output_layout": [o["layout"] or None for o in outputs],
    }
    arguments = {
        "batch_size": options["batch_size"],
        "num_threads": options["threads"] or -1,
        "device_id": _DEVICE_IDS.get(options["gpu"], options["gpu"]),
        "seed": None if document.get("unseeded") else options["seed"] % 2**64,
        "prefetch_queue_depth": options["prefetch_depth"] or 2,
        "fuse": options["fuse"],
        "on_error": "raise" if options["on_error"] == "raise" else "skip",
        **{name: values for name, values in declared.items() if set(values) != {None}},
    }
    edges = [_edge(output["edge"], nodes) for output in outputs]
    return Saved(nodes, edges, arguments, options["on_error"] == "always skip")


def load(data: bytes | str | None, filename: Path | None) -> Saved:
    if (data is None) == (filename is None):
        raise ValueError("give either `serialized_pipeline` or `filename`")
    try:
        if filename is not None:
            data = read_at_most(filename, _MOST_BYTES, "a saved pipeline")
        return _read(data.encode() if isinstance(data, str) else bytes(data or b""))
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(f"{filename}: {error}" if filename else error) from None
