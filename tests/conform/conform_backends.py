"""Backends with known faults, for the child process to import."""

import os
import time

import numpy as np

from onnxsplit import backend


class Faulty:
    """Our backend, but for what a subclass overrides."""

    def __init__(self, model):
        self.model, self.name = model, model.graph.name

    @classmethod
    def prepare(cls, model, device):
        return cls(model)

    def run(self, inputs):
        return list(backend.prepare(self.model).run(inputs))


class ArraySplit(Faulty):
    """Spreads the remainder, as NumPy does."""

    def run(self, inputs):
        attributes = {a.name: a.i for a in self.model.graph.node[0].attribute}
        return np.array_split(inputs[0], attributes["num_outputs"], attributes.get("axis", 0))


class AddsZero(Faulty):
    """Turns -0.0 into 0.0, which only a comparison of bits sees."""

    def run(self, inputs):
        return [part + np.float32(0) for part in super().run(inputs)]


class ShortSequence(Faulty):
    def run(self, inputs):
        return [super().run(inputs)[0][:-1]]


class Widens(Faulty):
    def run(self, inputs):
        return [part.astype(np.float64) for part in super().run(inputs)]


class Rounds(Faulty):
    """Keeps the type, but goes through a narrower one."""

    def run(self, inputs):
        narrow = np.float32 if inputs[0].dtype.kind == "f" else np.int32
        return [part.astype(narrow).astype(part.dtype) for part in super().run(inputs)]


class OnlyConstants(Faulty):
    """Takes no bounds at run time, and no steps at all."""

    def run(self, inputs):
        if len(inputs) > 1 or len(self.model.graph.node[0].input) == 5:
            raise RuntimeError("not these bounds")
        return super().run(inputs)


class NoSequenceOutput(Faulty):
    def run(self, inputs):
        if self.model.graph.output[0].type.HasField("sequence_type"):
            raise RuntimeError("outputs must be tensors")
        return super().run(inputs)


class OneNode(Faulty):
    def run(self, inputs):
        if len(self.model.graph.node) > 1:
            raise RuntimeError("unknown operator")
        return super().run(inputs)


class RejectsAll(Faulty):
    def run(self, inputs):
        raise RuntimeError("no [bold]\x1b[31mkernels")


class LacksComplex(Faulty):
    def run(self, inputs):
        if inputs[0].dtype.kind == "c":
            raise NotImplementedError("complex")
        return super().run(inputs)


class Dies(Faulty):
    def run(self, inputs):
        if self.name.endswith("5_into_4"):
            os._exit(7)
        return super().run(inputs)


class Hangs(Faulty):
    def run(self, inputs):
        if self.name.endswith("5_into_4"):
            time.sleep(600)
        return super().run(inputs)
