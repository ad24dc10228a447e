"""Pass messages around a triangle, and see named dimensions catch a mistake."""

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

try:
    triangle.replace(labels=["a", "b"])
except extgen.ShapeError as error:
    print("refused:", error)
