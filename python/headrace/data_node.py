"""The values of a graph."""

from ._graph import TRANSFER, Edge, Node


class DataNode:
    """Stands for a batch while a graph is being defined."""

    def __init__(self, edge: Edge, device: str) -> None:
        self._edge = edge
        self.device = device

    def _to(self, device: str) -> "DataNode":
        if self.device == device:
            return self
        return DataNode(Edge(Node(TRANSFER, device, [self._edge]), 0), device)

    def gpu(self) -> "DataNode":
        """The same data on the GPU."""
        return self._to("gpu")

    def cpu(self) -> "DataNode":
        """The same data in host memory."""
        return self._to("cpu")

    def __bool__(self) -> bool:
        raise TypeError("a DataNode has no value while the graph is being defined")

    def __repr__(self) -> str:
        node = self._edge.node
        return f"DataNode({node.operator} at {node.origin}, device={self.device!r})"
