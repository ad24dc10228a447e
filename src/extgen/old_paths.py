"""The private modules that pickles of 0.1 and 0.2 name, and where their contents are now."""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

_BY_HOME = {
    "extgen": """
        accepts anonymous argspecs construction description frozen_mapping packing
        record_spec reinterpret spec_json stored
        batch batch.allocation batch.assignment batch.choosing batch.padding
        batch.ragged batch.reshaping batch.stacking batch.updating
        convert convert.leaf_conversion convert.moving convert.packing convert.tracing
        fields.array_variable fields.markers
        frameworks frameworks.branches frameworks.enabling frameworks.exact
        frameworks.layouts frameworks.leaf_conversion frameworks.tracing
        introspect.argspecs
        plain plain.dicts
        records.accepts records.anonymous records.description records.placeholders
        storage storage.loading storage.named_tuples storage.reinterpret storage.saving
        storage.spec_json storage.stored
    """,
    "extgen.decorators": "decorators introspect.decorators",
    "extgen.introspect": """
        introspect introspect.frames introspect.kinds introspect.namespaces
        introspect.owners introspect.parameters introspect.source
    """,
    "extgen.options": """
        options options.base options.declaration options.dicts options.operations
    """,
    "extgen.runtime.tree.registry": "registry",
    "extgen.tables": "tables tables.writer",
    "extgen.tables.dataset": "tables.dataset",
    "extgen.tables.layout": "tables.layout",
    "extgen.tables.pieces": "tables.pieces",
    "extgen.tables.shards": "tables.shards",
    "extgen.tensorflow": "frameworks.tensorflow_functions",
    "extgen.testing": "testing testing.comparison testing.examples testing.strategies",
}
OLD_PATHS = {
    f"extgen.runtime.{old}": home
    for home, olds in _BY_HOME.items()
    for old in olds.split()
}


class _Forwarding:
    """Loads a module that answers for its contents' home."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = importlib.import_module(OLD_PATHS[module.__name__])

        def forward(name: str) -> object:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(home, name)

        module.__getattr__ = forward  # type: ignore[method-assign]


def spec_for(name: str) -> ModuleSpec | None:
    """How to import an old path; None for any other name."""
    if name not in OLD_PATHS:
        return None
    return ModuleSpec(name, _Forwarding(), is_package=True)  # type: ignore[arg-type]
