"""Load, walk, build, edit and save models."""

from .build import (
    build_anonymous_model,
    build_model,
    copy_of,
    renamed,
    with_plain_names,
    without_attributes,
)
from .edit import Names, replace_nodes, separate_calls
from .errors import InputError
from .flatten import UNDEFINED, FlatModel, Flattening, flatten
from .load import LoadedModel, is_model_name, load_model
from .meaning import intended, is_from_pytorch, is_unbind
from .nodes import (
    BOUNDS,
    attribute_value,
    form_error,
    has_references,
    is_random,
    optional_input,
)
from .progress import Progress, no_progress
from .schemas import schema_at, versions
from .store import Store, files_of, load_external_data, scratch_store, store_beside
from .tensors import Array, DataFolder, element_type, numpy_dtype, type_name
from .text import as_text, counted, listing, placed, printable, quoted
from .types import Dim, Shape, TensorType, evaluate, input_types, required_inputs
from .walk import (
    Place,
    Scope,
    all_tensors,
    holds_ours,
    names_defined,
    names_read,
    nested_nodes,
    node_label,
    output_names,
    scopes,
    sort_nodes,
    subgraphs,
)

__all__ = [
    "BOUNDS",
    "UNDEFINED",
    "Array",
    "DataFolder",
    "Dim",
    "FlatModel",
    "Flattening",
    "InputError",
    "LoadedModel",
    "Names",
    "Place",
    "Progress",
    "Scope",
    "Shape",
    "Store",
    "TensorType",
    "all_tensors",
    "as_text",
    "attribute_value",
    "build_anonymous_model",
    "build_model",
    "copy_of",
    "counted",
    "element_type",
    "evaluate",
    "files_of",
    "flatten",
    "form_error",
    "has_references",
    "holds_ours",
    "input_types",
    "intended",
    "is_from_pytorch",
    "is_model_name",
    "is_random",
    "is_unbind",
    "listing",
    "load_external_data",
    "load_model",
    "names_defined",
    "names_read",
    "nested_nodes",
    "no_progress",
    "node_label",
    "numpy_dtype",
    "optional_input",
    "output_names",
    "placed",
    "printable",
    "quoted",
    "renamed",
    "replace_nodes",
    "required_inputs",
    "schema_at",
    "scopes",
    "scratch_store",
    "separate_calls",
    "sort_nodes",
    "store_beside",
    "subgraphs",
    "type_name",
    "versions",
    "with_plain_names",
    "without_attributes",
]
