"""`--static`: write the user's lengths into the model, and fold what that makes constant."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping

from onnx import ModelProto

from ..analysis import Analysis, stated_shapes
from ..model import InputError, Names, TensorType, evaluate, input_types, listing, names_read
from ..samples import Length, numbers
from .declarations import safe_shape, set_shape
from .options import FixOptions
from .result import DeclinedError
from .rewrite import Rewrite, emitter_for


def require_lengths(lengths: Mapping[str, Length]) -> None:
    if missing := [dim for dim, length in lengths.items() if length.is_guess]:
        options = " ".join(f"--dim {dim}=N" for dim in missing)
        raise InputError(f"--static needs a length for every symbolic dimension; add {options}")


def static_command(analysis: Analysis, options: FixOptions) -> str:
    """The user's command with `--static`, and lengths at which the model runs."""
    words = ["onnxsplit", "fix", str(analysis.model.path or "model.onnx"), "-o", "fixed.onnx"]
    words += ["--opset", str(options.opset)] if options.opset else []
    words += ["--static"]
    for dim, length in analysis.traces.lengths.items():
        words += ["--dim", f"{dim}={length.value}"]
    words += ["--plain"] * options.plain + ["--to-slice"] * options.to_slice
    words += [word for name in options.backends for word in ("--backend", name)]
    words += ["--command", options.command] if options.command else []
    return shlex.join(words)


def pin_inputs(model: ModelProto, lengths: Mapping[str, Length]) -> str:
    """Returns what changed, in words."""
    known, pinned = numbers(lengths), False
    for value, kind in zip(model.graph.input, input_types(model.graph).values(), strict=False):
        shape = _pinned(kind, known)
        if shape != TensorType.of(value.type).shape:
            set_shape(value.type, shape)
            pinned = True
    return f"fixed {listing([f'{dim}={n}' for dim, n in known.items()])}" * pinned


def _pinned(kind: TensorType, lengths: Mapping[str, int]) -> tuple[int | str | None, ...] | None:
    dims = ((d, evaluate(d, lengths) if isinstance(d, str) else d) for d in kind.shape or ())
    return None if kind.shape is None else tuple(d if n is None else n for d, n in dims)


def pin_declarations(analysis: Analysis) -> list[str]:
    """Give the main graph's outputs and other values their certain lengths. Returns the outputs."""
    graph, changed = analysis.model.proto.graph, []
    declarations = {id(value): value for value in (*graph.output, *graph.value_info)}
    outputs = {value.name for value in graph.output}
    for stated in (s for s in stated_shapes(analysis) if id(s.declaration) in declarations):
        rank = len(stated.shape)
        certain = safe_shape(analysis, stated, range(rank), rank)
        shape = tuple(
            c if isinstance(c, int) else s for c, s in zip(certain, stated.shape, strict=True)
        )
        if shape != stated.shape:
            set_shape(stated.declaration.type, shape)
            changed += [stated.name] * (stated.declaration.name in outputs)
    return changed


def folded_arithmetic(analysis: Analysis) -> Iterator[Rewrite]:
    """A constant for each node that computes a certain value from shapes."""
    from_shapes = set[str]()
    for node in analysis.flat_nodes.values():
        is_root = node.op_type in ("Shape", "Size", "SequenceLength")
        if is_root or not from_shapes.isdisjoint(names_read(node)):
            from_shapes.update(node.output)
    names = Names.of(analysis.model.proto)
    for record in analysis.records:
        outputs = dict(enumerate(record.node.output))
        facts = {name: record.output_fact(i) for i, name in outputs.items() if name}
        is_known = all(f.value is not None and not f.type.is_sequence for f in facts.values())
        if facts and is_known and not from_shapes.isdisjoint(record.uses[0].node.output):
            emit = emitter_for(record, names)
            with contextlib.suppress(DeclinedError):  # the opset has no integer constants
                for name, fact in facts.items():
                    emit.constant(fact.value, name)
                yield Rewrite({record: emit.take()}, "")
