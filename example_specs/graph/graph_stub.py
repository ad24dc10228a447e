"""A graph whose fields agree on the numbers of nodes and edges."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import Indexes, RecordStub, Shape

EdgeEnds = Annotated[NDArray[np.int32], Shape("edges"), Indexes("nodes")]


class Graph(RecordStub):
    """A directed graph with a feature vector at each node."""

    features: Annotated[NDArray[np.float32], Shape("nodes", None)]
    senders: EdgeEnds
    receivers: EdgeEnds
    weights: Annotated[NDArray[np.float32], Shape("edges")] | None = None
    labels: Annotated[NDArray[np.str_], Shape("nodes")] | None = None

    def __validate__(self) -> None:
        ends = np.concatenate([self.senders, self.receivers])
        if ((ends < 0) | (ends >= len(self.features))).any():
            raise ValueError("an edge ends at a node that the graph does not have")

    @cached_property
    def in_degree(self) -> NDArray[np.intp]:
        """How many edges arrive at each node."""
        return np.bincount(self.receivers, minlength=len(self.features))

    def propagated(self) -> "Graph":
        """One round of message passing: each node sums what its senders hold."""
        messages = self.features[self.senders]
        if self.weights is not None:
            messages = messages * self.weights[:, None]
        received = np.zeros_like(self.features)
        np.add.at(received, self.receivers, messages)
        return self.replace(features=received)
