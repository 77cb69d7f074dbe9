"""Accept or refuse: each rewrite on its own, and then the whole model."""

from .alone import AloneTrials
from .model import verify_model

__all__ = ["AloneTrials", "verify_model"]
