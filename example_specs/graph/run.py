"""Pass messages around graphs, alone and batched, and see named dimensions catch a mistake."""

import numpy as np
from graph import Graph

import extgen

triangle = Graph(
    features=np.eye(3, dtype=np.float32),
    senders=[0, 1, 2, 0],
    receivers=[1, 2, 0, 2],
    weights=[1, 1, 1, 0.5],
    labels=["a", "b", "c"],
)
print("in-degree:", triangle.in_degree)
print("node c receives:", triangle.propagated().features[2])

pair = Graph(
    np.ones((2, 3)), senders=[1], receivers=[0], weights=[2], labels=["x", "y"]
)
batch, lengths = extgen.concat_along([triangle, pair], "nodes", "edges")
print("batched senders:", batch.senders)
together = extgen.split_along(batch.propagated(), lengths)
print("as if one by one:", together == [triangle.propagated(), pair.propagated()])

try:
    triangle.replace(labels=["a", "b"])
except extgen.ShapeError as error:
    print("refused:", error)
