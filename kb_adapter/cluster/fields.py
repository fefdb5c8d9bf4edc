"""Where an index keeps the parts of a passage."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import check_version
from kb_adapter.base.words import encodable
from kb_adapter.cluster.connection import Connection, Json, Refused
from kb_adapter.content.passages import Passage

FORMAT = 1
# Only in an index of ours. A query may name them anyway, since an unmapped field matches nothing.
PLACE, CONFIDENCE = "quco_place", "quco_confidence"


@dataclass(frozen=True)
class Fields:
    title: str = "title"
    text: str = "text"
    section: str = "section"
    source: str = "source"

    @classmethod
    def named(cls, names: Mapping[str, str]) -> Self:
        known = [field.name for field in fields(cls)]
        if not names.keys() <= {*known} or not all(names.values()):
            raise QuCoError(f"kb_fields takes a field's name for {', '.join(known)}")
        return cls(**names)

    @property
    def stored(self) -> list[str]:
        return [self.title, self.text, self.section, self.source, PLACE, CONFIDENCE]

    def passage(self, hit: Json, index_url: str) -> Passage:
        def text_at(name: str) -> str:
            value = _at(hit["_source"], name)
            parts = value if isinstance(value, list) else [value]
            return encodable(" ".join(str(part) for part in parts if part is not None))

        return Passage(
            title=text_at(self.title).strip('" '),
            section=text_at(self.section),
            source=text_at(self.source) or f"{index_url}/_doc/{hit['_id']}",
            text=text_at(self.text),
            confidence=hit["_source"].get(CONFIDENCE),
            id=str(hit["_id"]),
        )


def mapping_of(connection: Connection) -> Json | None:
    """None where there is no such index. Of an alias, that of its first index."""
    try:
        indexes = connection.send("GET", "/_mapping")
    except Refused as refusal:
        if refusal.status == 404:
            return None
        raise
    mapping = next(iter(indexes.values()), None)
    if not (isinstance(mapping, dict) and isinstance(mapping.get("mappings"), dict)):
        raise QuCoError(f"{connection.url}: not an index of OpenSearch or Elasticsearch")
    return dict(mapping["mappings"])


def has_field(mapping: Json, name: str) -> bool:
    return _at(mapping, "properties." + name.replace(".", ".properties.")) is not None


def _at(tree: Any, path: str) -> Any:
    """A dot goes one level down, unless a key has it."""
    if not isinstance(tree, dict):
        return None
    first, dot, rest = path.partition(".")
    return tree.get(path) if path in tree or not dot else _at(tree.get(first), rest)


def check_format(mapping: Json, connection: Connection) -> Json | None:
    """Our own notes in the mapping; None for an index of someone else."""
    notes: Json | None = mapping.get("_meta", {}).get("quco")
    if notes is not None:
        check_version(connection.url, notes.get("format"), FORMAT)
    return notes
