"""Walk, change and save a nested record."""

from toys import Material, Toy, ToyStore

import extgen
from extgen import nest

store = ToyStore(
    toys=[Toy("train", 20.0), Toy("bear", 12.5, Material.PLUSH)],
    sales={"train": [1, 0, 2], "bear": [4, 2, 2]},
)
print("revenue:", store.revenue(), "at 20% off:", store.discounted(0.2).revenue())

for path, leaf in nest.flatten_with_path(store):
    print(path, leaf)

print("survives saving:", extgen.loads(extgen.dumps(store), ToyStore) == store)

try:
    store.replace(sales={"train": [1, 0, 2], "bear": [4, 2]})
except extgen.ShapeError as error:
    print("refused:", error)
