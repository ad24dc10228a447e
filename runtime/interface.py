"""The one door into the runtime: all that the library may use of it."""

# mypy: implicit-reexport
# ruff: noqa: F401

from extgen.runtime.base.array_conversion import has_array, plain_array, to_array
from extgen.runtime.base.autograph import unconverted
from extgen.runtime.base.casting import cast
from extgen.runtime.base.display import describe, show
from extgen.runtime.base.dtypes import (
    DtypeRule,
    category_named,
    category_of,
    is_long_double,
    open_family,
    widened,
)
from extgen.runtime.base.errors import (
    FieldTypeError,
    FormatError,
    Refusal,
    ShapeError,
    explained,
    moved,
    wrong_shape,
    wrong_type,
)
from extgen.runtime.base.frozen_mapping import (
    FrozenMapping,
    Keys,
    from_sorted,
    sorted_keys,
)
from extgen.runtime.base.named_tuples import is_named_tuple_class
from extgen.runtime.base.names import as_identifier
from extgen.runtime.base.on_demand import TENSOR_CLASSES
from extgen.runtime.base.shape import (
    Shape,
    checked_size,
    is_variadic,
    names_in,
    shapes_compatible,
)
from extgen.runtime.base.size_expressions import SizeExpression, solved
from extgen.runtime.base.suggestions import did_you_mean
from extgen.runtime.base.tensors import (
    backend_named,
    backend_of,
    backends_in_use,
    dtype_of,
    framework_of,
    has_elements,
    if_imported,
    is_abstract,
    is_array,
    is_tracer,
    shape_of,
    to_numpy,
)
from extgen.runtime.base.torch_tracing import COMPILER, is_compiling, untraced
from extgen.runtime.base.tracebacks import hiding_frames
from extgen.runtime.fields import field_types
from extgen.runtime.fields.base import Context, FieldType
from extgen.runtime.fields.instances import ClassOrThunk
from extgen.runtime.fields.sizes import BATCH
from extgen.runtime.records import as_dataclass
from extgen.runtime.records.construction import KEEP, assign_spec, counted
from extgen.runtime.records.factories import FACTORY, FACTORY_ATTRIBUTE
from extgen.runtime.records.record import Record
from extgen.runtime.records.schema import Schema, has_schema, schema_of
from extgen.runtime.records.stored_names import matched_names
from extgen.runtime.records.subclassing import method_cache
from extgen.runtime.tree import registry
from extgen.runtime.tree.array_spec import ArraySpec, LeafType, leaf_type
from extgen.runtime.tree.cells import (
    PER_SAMPLE,
    Cell,
    Snapshot,
    as_cell,
    cell_of,
    is_known,
    is_lost,
    is_object_array,
    per_sample,
    thawed,
    values_in,
)
from extgen.runtime.tree.containers import DictKeys
from extgen.runtime.tree.depth import explains_depth
from extgen.runtime.tree.equality import leaves_equal
from extgen.runtime.tree.exact import Exact, exactly_equal
from extgen.runtime.tree.forms import (
    Form,
    form_contains,
    form_in,
    form_of,
    has_items,
    item_forms,
    join,
    map_leaves,
    map_outermost,
    outermost,
    split,
    split_tree,
)
from extgen.runtime.tree.freezing import frozen_copy, frozen_leaf
from extgen.runtime.tree.nodes import Node, flatten_node, is_node, unflatten_node
from extgen.runtime.tree.numbers import NUMBERS, numbers_among
from extgen.runtime.tree.paths import FieldName, Path, field_place, format_path
from extgen.runtime.tree.record_spec import (
    NodeSpec,
    RecordSpec,
    is_array_spec,
    make_spec,
    open_specs,
    spec_fields,
    spec_from_components,
    spec_of,
    structure_of,
)
from extgen.runtime.tree.rows import same_rows, with_snapshots
from extgen.runtime.tree.showing import show_call
from extgen.runtime.tree.statics import statics_equal, with_one_nan
from extgen.runtime.tree.structure import (
    LEAF,
    Structure,
    children_of,
    class_of,
    describe_structure,
    differences,
    leaf_count,
    leaf_paths,
    leaf_place,
    of_container,
    of_node,
    of_static,
    shell_of,
    snapshot_in,
    split_node,
    static_value,
    tag_of,
    tree_positions,
)
from extgen.runtime.tree.table import BY_TAG, TREES
