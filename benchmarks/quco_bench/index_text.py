"""Makes less or more text of one file of articles.

In plain copies, every name would grow as common as the text grows long. In real text, the common
words and names do, while the rare names are ever new ones. So each further copy has its own.
"""

import json
import re
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kb_adapter.base.errors import QuCoError
from kb_adapter.readers import read_pages

RARE = 100  # occurrences, at most

_WORD = re.compile(r"\w+")
_NAME = re.compile(r"\b([A-Z]\w+(?: (?:of (?:the )?)?[A-Z]\w+)*)")

Article = tuple[str, str]  # its title and its text


def read_articles(data: Path) -> list[Article]:
    if not data.is_file():
        raise QuCoError(f"{data}: no such file")
    pages = read_pages(data)
    return [(page.title, "".join(section.text for section in page.sections)) for page in pages]


def write_text(articles: Sequence[Article], copies: int, folder: Path) -> int:
    """Writes a file for each copy, and returns the bytes of text in them all."""
    folder.mkdir(parents=True)
    names, size = _RareNames(articles if copies > 1 else []), 0
    for copy in range(copies):
        new_names = names.renamed(copy) if copy else {}
        with (folder / f"{copy}.jsonl").open("w", encoding="utf-8") as file:
            for article in articles:
                title, text = (_replaced(part, new_names) for part in article)
                file.write(json.dumps({"title": title, "text": text}, ensure_ascii=False) + "\n")
                size += len(text.encode())
    return size


def _replaced(text: str, new_names: dict[str, str]) -> str:
    if not new_names:
        return text
    parts = _NAME.split(text)
    parts[1::2] = map(new_names.get, parts[1::2], parts[1::2])
    return "".join(parts)


class _RareNames:
    def __init__(self, articles: Sequence[Article]) -> None:
        self._words: Counter[str] = Counter()
        self._names: Counter[str] = Counter()
        for title, text in articles:
            self._words.update(_WORD.findall(f"{title} {text}".lower()))
            self._names.update(_NAME.findall(f"{title}. {text}"))
        by_frequency = self._words.most_common()
        self._common = [word for word, count in by_frequency if count > RARE]
        self._ranks = {word: rank for rank, word in enumerate(self._common)}

    def renamed(self, copy: int) -> dict[str, str]:
        """A name's rare words are respelt. Without any, its rarest gives way to one as common."""
        new_names = {}
        for name, count in self._names.items():
            words = name.split()
            if any(word.lower() not in self._ranks for word in words):
                words = [
                    word if word.lower() in self._ranks else _respelt(word, copy) for word in words
                ]
            elif count <= RARE and len(words) > 1:
                rank, place = max((self._ranks[word.lower()], n) for n, word in enumerate(words))
                words[place] = self._common[(rank + copy) % len(self._common)].capitalize()
            new_names[name] = " ".join(words)
        return new_names


def _respelt(word: str, copy: int) -> str:
    more, letter = divmod(copy, len(string.ascii_lowercase))
    return word + string.ascii_lowercase[letter] + (_respelt("", more) if more else "")
