"""What `check` and `fix` both need from a model: loading, walking, constants and sample inputs."""

from .constants import constant_value
from .errors import InputError
from .load import LoadedModel, load_model
from .nodes import (
    BOUNDS,
    attribute_value,
    form_error,
    has_references,
    is_random,
    is_unbind,
    optional_input,
)
from .progress import Progress, no_progress
from .samples import (
    Length,
    choose_lengths,
    generate_input,
    given_inputs,
    input_types,
    onnx_array,
    required_inputs,
    sample_inputs,
)
from .schemas import schema_at, versions
from .sites import Analysis, Site, Use, analyze
from .tensors import Array, DataFolder, Extent, element_type, numpy_dtype, type_name
from .text import as_text, counted, listing, placed, printable
from .types import Dim, Shape, TensorType
from .walk import (
    Scope,
    all_tensors,
    names_defined,
    names_read,
    nested_nodes,
    node_label,
    scopes,
    sort_nodes,
    subgraphs,
    training_scopes,
)

__all__ = [
    "BOUNDS",
    "Analysis",
    "Array",
    "DataFolder",
    "Dim",
    "Extent",
    "InputError",
    "Length",
    "LoadedModel",
    "Progress",
    "Scope",
    "Shape",
    "Site",
    "TensorType",
    "Use",
    "all_tensors",
    "analyze",
    "as_text",
    "attribute_value",
    "choose_lengths",
    "constant_value",
    "counted",
    "element_type",
    "form_error",
    "generate_input",
    "given_inputs",
    "has_references",
    "input_types",
    "is_random",
    "is_unbind",
    "listing",
    "load_model",
    "names_defined",
    "names_read",
    "nested_nodes",
    "no_progress",
    "node_label",
    "numpy_dtype",
    "onnx_array",
    "optional_input",
    "placed",
    "printable",
    "required_inputs",
    "sample_inputs",
    "schema_at",
    "scopes",
    "sort_nodes",
    "subgraphs",
    "training_scopes",
    "type_name",
    "versions",
]
