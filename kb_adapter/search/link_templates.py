"""A knowledge base's `url`: the template that makes a page's path a public link."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from urllib.parse import quote

WEB = re.compile(r"https?://[^/?#]*", re.I)

_MARKDOWN = re.compile(r"\.(?:md|markdown|mdx)\Z", re.I)


@dataclass(frozen=True)
class Template:
    text: str

    def filled(self, path: str) -> str:
        bare = _MARKDOWN.sub("", path)
        return self.text.replace("{path}", quote(bare)).replace("{file}", quote(path))

    def on_its_host(self, link: str) -> str:
        """For a link that starts with `/`."""
        host = WEB.match(self.text)
        assert host
        return (host[0].partition("//")[0] if link.startswith("//") else host[0]) + link

    def may_have_made(self, link: str) -> bool:
        return link.startswith(self.text.partition("{")[0])

    def for_hit(self, index_url: str, root: str, source: str) -> str:
        """An index's sources are the paths that were loaded into it, or its own address."""
        if source.startswith(own := f"{index_url}/_doc/"):
            return self.filled(source.removeprefix(own))
        if WEB.match(source):
            return source
        path = PurePath(source)
        inside = path.relative_to(root) if path.is_relative_to(root) else PurePath(path.name)
        return self.filled(inside.as_posix())
