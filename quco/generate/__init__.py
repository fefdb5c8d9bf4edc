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
    Written,
)
from quco.generate.policy import Opening, Plan, Policy, Review, Search, Turn
from quco.model import Chunk, Model, ModelError, Request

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
    "Plan",
    "Policy",
    "Rejected",
    "Released",
    "Request",
    "Retrieved",
    "Review",
    "Search",
    "Turn",
    "Written",
]
