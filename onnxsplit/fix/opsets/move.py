"""Move every node that is not ours, and then stamp the model."""

from collections import Counter
from typing import TYPE_CHECKING

from ...analysis import CallsDifferError, UnboundError
from ...model import Names, counted, listing
from ...operators import is_op, model_opsets
from ..result import FixError
from .convert import Converter
from .stamp import set_opset

if TYPE_CHECKING:
    from ..pipeline import Pipeline


def move_opset(pipeline: "Pipeline", opset: int) -> None:
    proto = pipeline.model.proto
    converter = Converter(pipeline.analysis.child, Names.of(proto), opset)
    rewrites, problems, shared = [], dict[tuple[str, str], list[str]](), {}
    for record in pipeline.analysis.records:
        try:
            if not is_op(record.node, "Split", "Slice") and (rewrite := converter.plan(record)):
                rewrites.append(rewrite)
        except CallsDifferError as error:
            shared[id(error.function)] = error.function
        except (FixError, UnboundError) as error:
            problems.setdefault((record.node.op_type, str(error)), []).append(record.label)
    if shared:
        pipeline.separate(list(shared.values()))
        return move_opset(pipeline, opset)
    if problems:
        raise FixError(
            *(
                f"{label}{f' and {len(alike)} more' * bool(alike)}: "
                f"cannot move to opset {opset}: {cause}"
                for (_, cause), (label, *alike) in problems.items()
            )
        )
    converted = Counter(rewrite.record.node.op_type for rewrite in rewrites)
    pipeline.apply(rewrites)
    pipeline.has_converted = bool(converted)
    old, ir_version = model_opsets(proto).get(""), proto.ir_version
    message = (
        f"opset of its functions -> {opset}" if old in (opset, None) else f"opset {old} -> {opset}"
    )
    if converted:
        message += (
            f"; converted {counted(converted.total(), 'other node')} ({listing(sorted(converted))})"
        )
    set_opset(proto, opset)
    if proto.ir_version != ir_version:
        message += f"; IR version {ir_version} -> {proto.ir_version}"
    pipeline.note(message)
