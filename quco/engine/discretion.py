"""Keeps the server's own paths out of what its clients are told."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from kb_adapter.base.storage import cache_home
from quco.settings import Settings


class Discretion:
    def __init__(self, settings: Settings) -> None:
        kbs = settings.kb_places.values()
        places = [*(kb.path for kb in kbs), *(kb.root for kb in kbs), str(cache_home())]
        places += (place for several in settings.corpus_places.values() for place in several)
        places += filter(None, (settings.calibrator, settings.risk_weights, settings.detector_dir))
        spellings = {one for place in places if "://" not in place for one in _spellings_of(place)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._place = re.compile(
            rf"(?<![\w/\\.-])({'|'.join(map(re.escape, longest_first))})(?:([/\\])|(?![\w.-]))"
        )

    def message(self, text: str) -> str:
        """A file in one of those places keeps its path from there, and a place its last name."""
        return self._place.sub(lambda found: "" if found[2] else PurePath(found[1]).name, text)

    def source(self, source: str) -> str:
        """An index names its documents as they lay on the machine that built it."""
        source = self.message(source) if self._place.match(source) else source
        is_far = os.path.isabs(source) or source.startswith(os.pardir)  # noqa: PTH117
        return PurePath(source).name if is_far else source


def _spellings_of(place: str) -> Iterable[str]:
    path = Path(os.path.expanduser(place))  # noqa: PTH111
    forms = {path, path.absolute(), path.resolve()} if place else ()
    return (str(form) for form in forms if len(form.parts) > 1)
