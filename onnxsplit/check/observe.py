"""Turn the values that reach one of our nodes into a case. This runs in the child."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from onnx import NodeProto

from ..model import TensorType, element_type
from .case import Case
from .events import Observation
from .findings import value_findings
from .stand_ins import with_stand_ins
from .values import Origin, Value

_CASES_PER_USE = 16


class Observer:
    def __init__(self, opsets: Mapping[str, int], types: Mapping[str, TensorType]) -> None:
        self._opsets, self._types = opsets, types
        self._cases: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._codes: defaultdict[Hashable, set[str]] = defaultdict(set)

    def observe(
        self, node: NodeProto, inputs: Sequence[Value | None], is_speculative: bool
    ) -> Observation:
        data, *indices = inputs
        assert data is not None
        origins = [value.origin if value else Origin.CONSTANT for value in indices]
        case = Case(
            node,
            self._opsets.get(node.name),
            element_type(data.data.dtype),
            data.data.shape,
            tuple(value.data if value else None for value in indices),
            tuple(origin == Origin.CONSTANT for origin in origins),
        )
        free = [origin >= Origin.GENERATED for origin in origins]
        needs_stand_ins = any(free) and (case.error is not None or case.is_empty)
        if needs_stand_ins:
            kinds = [self._types.get(name, TensorType()) for name in node.input[1:]]
            pairs = zip(kinds, free, strict=True)
            fixed = [kind.concrete_shape({}) is not None or not is_free for kind, is_free in pairs]
            case = with_stand_ins(case, free, fixed)
        shape_is_generated = data.origin == Origin.GENERATED_SHAPE
        return Observation(case, is_speculative, shape_is_generated, needs_stand_ins)

    def is_news(self, observation: Observation) -> bool:
        """A loop reports its first few cases, and after those only the ones with a new finding."""
        case = observation.case
        use = case.node.name, case.node.doc_string, observation.is_speculative
        seen, key = self._cases[use], case.key()
        if key in seen:
            return False
        codes = {finding.code for finding in value_findings(case)}
        if len(seen) >= _CASES_PER_USE and codes <= self._codes[use]:
            return False
        seen.add(key)
        self._codes[use] |= codes
        return True
