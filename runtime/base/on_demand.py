"""The one door out of the runtime: all that it loads of the library, each when first needed."""

import importlib
from typing import Any

from extgen.runtime.base.torch_tracing import untraced


class OnDemand:
    """Calling it gives a module of the library, or one of that module's names."""

    def __init__(self, module: str, name: str = "") -> None:
        self.module, self.name = f"extgen.{module}", name
        self.loaded: Any = None

    def __call__(self) -> Any:
        _load(self)
        return self.loaded


@untraced
def _load(row: OnDemand) -> None:
    if row.loaded is None:
        module = importlib.import_module(row.module)
        row.loaded = getattr(module, row.name) if row.name else module


BACKENDS = {
    None: OnDemand("backends.for_numpy", "BACKEND"),
    "jax": OnDemand("backends.for_jax", "BACKEND"),
    "torch": OnDemand("backends.for_torch", "BACKEND"),
    "tensorflow": OnDemand("backends.for_tensorflow", "BACKEND"),
}
TENSOR_CLASSES = {
    "jax": "jax.Array",
    "torch": "torch.Tensor",
    "tensorflow": "tf.Tensor",
}
"""What messages call each framework's tensors. The key is the framework's module."""

ARRAY_LIKES = OnDemand("backends.array_likes")

# Behind the hooks that other libraries look for on a record.
DASK = OnDemand("integrations.dask_adapter")
DATACLASSES = OnDemand("integrations.dataclass_view")
IPYTHON = OnDemand("integrations.html_table")
PYDANTIC = OnDemand("integrations.pydantic_adapter")
TF_NEST = OnDemand("integrations.tensorflow_nest")
TORCH_PARALLEL = OnDemand("integrations.torch_parallel")

# For a module whose stub has other text than it was built from.
CHANGED_STUB = OnDemand("codegen.parse.changed_stub")

# For the classes that use these features. Generated modules find the last through `support`.
ANNOTATIONS = OnDemand("introspect.annotations")
BATCH_DEFAULTS = OnDemand("batch.defaults")
CACHING = OnDemand("batch.caching")
CELLS = OnDemand("convert.cells")
MOVING = OnDemand("convert.moving", "record_to")
FOR_GENERATED_CODE = {
    "BatchRecord": OnDemand("batch.record", "BatchRecord"),
    "BatchSpec": OnDemand("batch.record", "BatchSpec"),
    "ByKeyRecord": OnDemand("declarations.by_key", "ByKeyRecord"),
    "Option": OnDemand("options.declaration", "Option"),
    "Options": OnDemand("options.base", "Options"),
    "Values": OnDemand("declarations.array_variable", "Values"),
    "installed": OnDemand("declarations.installed", "installed"),
    "keeps_members": OnDemand("declarations.union_members", "keeps_members"),
}
