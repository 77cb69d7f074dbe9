"""What `check` and `fix` both need from a model: loading, walking, constants and sample inputs."""

from .constants import attribute_value, constant_value
from .errors import InputError
from .load import LoadedModel, load_model
from .samples import (
    Length,
    choose_lengths,
    generate,
    given_inputs,
    input_types,
    onnx_array,
    required_inputs,
    sample_inputs,
)
from .sites import Analysis, Site, Use, analyze, find_sites, form_error
from .tensors import Array, DataFolder, Extent, element_type, numpy_dtype, type_name
from .text import as_text, printable
from .types import Dim, Shape, TensorType
from .walk import (
    OPERATORS,
    Scope,
    all_tensors,
    is_op,
    model_opsets,
    names_defined,
    names_read,
    nested_nodes,
    node_label,
    scopes,
    subgraphs,
)

__all__ = [
    "OPERATORS",
    "Analysis",
    "Array",
    "DataFolder",
    "Dim",
    "Extent",
    "InputError",
    "Length",
    "LoadedModel",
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
    "element_type",
    "find_sites",
    "form_error",
    "generate",
    "given_inputs",
    "input_types",
    "is_op",
    "load_model",
    "model_opsets",
    "names_defined",
    "names_read",
    "nested_nodes",
    "node_label",
    "numpy_dtype",
    "onnx_array",
    "printable",
    "required_inputs",
    "sample_inputs",
    "scopes",
    "subgraphs",
    "type_name",
]
