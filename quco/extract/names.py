"""What is known of names beforehand: a wiki's titles, and the phrases in its index."""

from bisect import bisect_left
from collections.abc import Callable, Iterable


class KnownNames:
    def __init__(
        self, titles: Iterable[str] = (), occurs: Callable[[str], bool] | None = None
    ) -> None:
        """`titles` are phrase keys; `occurs` tells whether the index has a phrase."""
        self._titles = sorted(titles)
        self.has_titles = bool(self._titles)
        self.occurs = occurs

    def look_up(self, key: str) -> tuple[bool, bool]:
        """Whether the key is a title, and whether a longer title begins with it."""
        place = bisect_left(self._titles, key)
        following = self._titles[place : place + 2]
        return key in following, any(title.startswith(f"{key} ") for title in following)
