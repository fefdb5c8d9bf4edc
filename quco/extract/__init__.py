"""Finds sentences in a stream, entities in a question and claims in a sentence."""

from quco.extract.extractor import Context, Extractor, Triple
from quco.extract.rules import RuleExtractor

__all__ = ["Context", "Extractor", "RuleExtractor", "Triple"]
