"""Move a model's other operators to another opset."""

from .move import move_opset

__all__ = ["move_opset"]
