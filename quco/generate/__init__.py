"""The loop, its events, and the two things that plug into it: a model and a policy."""

from quco.generate.events import (
    Aside,
    Counted,
    Dropped,
    Event,
    Finished,
    Rejected,
    Released,
    Retrieved,
)
from quco.generate.models.model import Chunk, Model, ModelError, Request
from quco.generate.policy import Opening, Policy, Review, Search, Turn

__all__ = [
    "Aside",
    "Chunk",
    "Counted",
    "Dropped",
    "Event",
    "Finished",
    "Model",
    "ModelError",
    "Opening",
    "Policy",
    "Rejected",
    "Released",
    "Request",
    "Retrieved",
    "Review",
    "Search",
    "Turn",
]
