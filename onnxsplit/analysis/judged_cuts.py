"""Choose the cuts to judge one use of a node by, from what inference and the runs say."""

from dataclasses import dataclass, field, replace

from ..samples import at_lengths
from .cut import Cut
from .form_faults import fault_of
from .model_traces import ModelTraces
from .records import Use
from .tracer import Observation

_ASSUMED_LENGTH = 4
_NOT_ENTERED = "The run did not enter this subgraph; it was run on its own."
_NOT_REACHED = "The run did not reach this node; lengths that the model leaves open were assumed."
_MADE_UP = "Its sizes or bounds come from generated data, so valid ones were made up; see --input."
_REFITTED = "The run gave the axis a length that does not suit the node; one that does was used."


@dataclass
class JudgedCuts:
    """The cuts to judge a node by. A fault in one of them is the model's, and not our guess's."""

    cuts: list[Cut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    obstacle: str = ""  # why there is no cut to run
    has_moving_axis: bool = False  # a run showed that constant sizes meet other lengths


def cuts_to_judge(use: Use) -> JudgedCuts:
    """A real run outranks the stated shapes, since exports often carry stale ones."""
    judged, traces = JudgedCuts(), use.analysis.traces
    if entered := traces.best.entered(use.node.name):
        for observation in entered:
            _add_entered(judged, observation, traces)
    else:
        _add_unentered(judged, use, traces)
    return judged


def _add_entered(judged: JudgedCuts, observation: Observation, traces: ModelTraces) -> None:
    cut, node = observation.cut, observation.cut.node.name
    if observation.has_made_up_indices:
        judged.notes.append(_MADE_UP)
    is_unfit = cut.has_length_fault or cut.has_empty_axis
    is_generated = cut.is_misfit and observation.shape_is_generated and not traces.is_fixed(node)
    if is_generated or (is_unfit and traces.is_guessed(node, cut)):
        if cut.frozen_length is not None and (is_generated or traces.moves(node)):
            judged.has_moving_axis = True
        elif cut.fault and not is_generated and not cut.has_empty_axis:
            judged.obstacle = f"no length that was tried suits it: {_misfit(cut, traces)}"
            return
        judged.notes.append(_REFITTED)
        cut = cut.suited()
    judged.cuts.append(cut)


def _add_unentered(judged: JudgedCuts, use: Use, traces: ModelTraces) -> None:
    """A branch may be guarded against the lengths of this run, so only fixed faults count."""
    is_free = (
        use.analysis.branches.hides(use.cut) if use.cut.has_length_fault else not use.cut.fault
    )
    believed = use.believed_cut.suited() if is_free and use.cut.fault else use.believed_cut
    for guess in traces.best.seen.get(use.node.name, ()) if is_free else ():
        cut = guess.cut
        if cut.has_length_fault and not all(cut.constant) and not guess.has_made_up_indices:
            # Another length would not do: sizes that are computed would move with it.
            judged.obstacle = f"the run did not enter its subgraph, and {_misfit(cut, traces)}"
            return
        cut = cut if traces.is_fixed(use.node.name) and not use.cut.fault else cut.suited()
        if not cut.fault:
            judged.cuts.append(cut)
            judged.notes += [_NOT_ENTERED, *[_MADE_UP] * guess.has_made_up_indices]
    if not judged.cuts:
        judged.cuts.append(cut := _completed(believed, traces))
        if cut.shape != believed.shape:
            judged.notes.append(_NOT_REACHED)


def _misfit(cut: Cut, traces: ModelTraces) -> str:
    assert cut.fault is not None
    return f"{fault_of(cut.fault).cause}{at_lengths([traces.best.lengths])}"


def _completed(believed: Cut, traces: ModelTraces) -> Cut:
    """Give the open lengths values, but only if the node can then be run."""
    if believed.shape is None:
        return believed
    lengths = dict[object, int](traces.best.lengths.items())
    shape = (d if isinstance(d, int) else lengths.get(d, _ASSUMED_LENGTH) for d in believed.shape)
    cut = replace(believed, shape=tuple(shape))
    chosen = traces.lengths.get(believed.length) if isinstance(believed.length, str) else None
    if not isinstance(believed.length, int) and (chosen is None or chosen.is_guess):
        cut = cut.suited()
    return cut if cut.is_known else believed
