"""What the client and the server agree on."""

import json
from contextlib import suppress

AND, OR = " AND ", " OR "
MAX_QUERY_CHARS = 1000
MAX_CLAUSES = MAX_TERMS_PER_CLAUSE = 4
MAX_WINDOW = 1000
MAX_CLAUSE_FREQUENCY = 500_000
MAX_DOCUMENTS = 10
MAX_DISPLAYED_TOKENS = 10_000

#: Set in the replies of `quco index serve`, whose zeros need no second look.
TRUE_ZEROS = "quco"


def title_and_source(metadata: object) -> tuple[str, str]:
    """Reads a document's metadata, which every corpus nests in its own way."""
    if isinstance(metadata, str):
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata)
    fields: dict[str, object] = {}
    while isinstance(metadata, dict):
        fields |= metadata
        metadata = metadata.get("metadata")
    line = fields.get("linenum")
    place = f"{fields.get('path')}:{line + 1}" if isinstance(line, int) else fields.get("path")
    return str(fields.get("title") or ""), str(fields.get("url") or place or "")
