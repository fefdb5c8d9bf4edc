"""Rewrites what tools add to Markdown as plain Markdown. Every line keeps its number."""

import re
import textwrap
from collections.abc import Callable
from urllib.parse import quote

from kb_adapter.wiki.facts import is_fact
from kb_adapter.wiki.markdown import OWN_BLOCK

_FENCED = (
    r"^(?P<within>(?:[ \t>]|[-*+] |\d{1,9}[.)] )++)?(?P<fence>`{3,}+(?!.*`)|~{3,}+).*"
    r"(?:\n(?![ \t>]*+(?P=fence)[`~]*+[ \t]*$)(?(within)(?![^\s>])).*)*+"
    r"(?:\n[ \t>]*+(?P=fence)[`~]*+)?"
)
_SPAN = (
    r"(?<![`\\])(?P<ticks>`++)"
    r"(?:.|\n(?![ \t>]*+(?:[\n#|]|[-*+] |\d{1,9}[.)] ))){1,1000}?(?<!`)(?P=ticks)(?!`)"
)

# An admonition, a tab or a component, with the lines that are indented under it.
_BOX = re.compile(
    rf"{_FENCED}|^(?P<indent>[ \t]*+)(?:"
    r"(?P<opener>(?:!!!|\?\?\?\+?) ?[\w\"].*|===[!+]* +\".*"
    r"|(?:<(?:[A-Z][a-z]|details\b|div markdown)[^<>\n]*+>|\{\{[<%] *\w[^{}\n]*+\}\})[ \t]*$)"
    r"(?P<body>(?:\n(?:(?P=indent)[ \t].*|[ \t]*$))*+)"
    r"|(?:</[A-Z][a-z]\w*+>|\{\{[<%] */[\w -]*+[>%]\}\})[ \t]*$)",
    re.MULTILINE,
)
_MAY_HAVE_BOX = re.compile(r"!!!|\?\?\?|=== |===[!+]|\{\{[<%]|</?[A-Z]|<details|<div markdown")
_BOX_TITLE = re.compile(
    r"(?:\A[!?=+]{3}[^\"]*+|\A\{\{. *+\w++ ++|\b(?:label|title|name|header)=)\"([^\"]+)\""
)
_MAX_BOXES = 8  # inside each other

_CLOSERS = {
    opener: re.compile(closer, re.IGNORECASE)
    for opener, closer in {
        "%%": "%%",
        "<!--": "-->",
        "{/*": r"\*/\s*\}",
        "{{/*": r"\*/\s*-?\}\}",
        "{%": r"\{%-? *endcomment *-?%\}",
        "#+begin_comment": r"#\+end_comment",
        "<del": r"</del\s*>",
        "<s": r"</s\s*>",
        "<strike": r"</strike\s*>",
    }.items()
}
_OPENER = (
    r"(?<!\d)%%|<!--|\{\{?/\*|\{%(?=-? *comment *-?%\})|#\+begin_comment"
    r"|<(?:del|s|strike)(?=>|\s[^<>=]*+=)"
)
_MAY_HIDE = re.compile(_OPENER, re.IGNORECASE)
_HIDING = re.compile(
    rf"{_FENCED}|(?P<indented>(?<![^\n])\n(?:    |\t))|{_SPAN}|(?<!\\)(?P<opener>{_OPENER})",
    re.MULTILINE | re.IGNORECASE,
)
_INDENTED_LINES = re.compile(r"(?:\n(?:(?:    |\t).*|(?=\n)))*+")
_PLAIN_LINE = re.compile(r"(?:[^\W\d]|#)")
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n|\Z")

_HUGO_LINK = re.compile(
    r"\{\{[<%] *+(?:rel)?ref ++(?:path=)?[\"`]?([^\"`{}\n]{1,500}?)"
    r"(?:[\"`][^{}\n]{0,99}| *)[>%]\}\}"
)
_PROPERTY = re.compile(
    rf"{_FENCED}|^(?P<indent>[ \t]*+(?:- )?)(?P<name>\w[\w.-]*+):: (?P<value>.*)", re.MULTILINE
)


def plain_markdown(text: str, complain: Callable[[int, str], object]) -> str:
    """`complain` gets a line's number from 0, and what is wrong there."""
    text = _without_hidden(_unboxed(text), complain)
    if "{{" in text:
        text = _HUGO_LINK.sub(lambda link: quote(link[1].strip("/").replace("/#", "#"), "/#"), text)
    return _PROPERTY.sub(_property, text) if ":: " in text else text


def _unboxed(text: str, depth: int = 0) -> str:
    def opened(box: re.Match[str]) -> str:
        if box["fence"]:
            return box[0]
        indent, opener = box["indent"], box["opener"] or ""
        body = _unboxed(textwrap.dedent(box["body"] or ""), depth + 1)
        title = f"{found[1]}:" if (found := _BOX_TITLE.search(opener)) else ""
        # A tag stays, for whether it is closed tells it from text.
        tag = line if (line := box[0].partition("\n")[0].strip()).startswith("<") else ""
        return f"{indent}{OWN_BLOCK}{tag}{title}{textwrap.indent(body, indent)}"

    return _BOX.sub(opened, text) if depth < _MAX_BOXES and _MAY_HAVE_BOX.search(text) else text


def _without_hidden(text: str, complain: Callable[[int, str], object]) -> str:
    """Comments and deleted text, which may run over several paragraphs."""
    if not _MAY_HIDE.search(text):
        return text
    kept: list[str] = []
    start, position, unclosed = 0, 0, set[str]()
    while found := _HIDING.search(text, position):
        position = found.end()
        if found["indented"] and _is_code(text, found.start()):
            position = _end_of(_INDENTED_LINES, text, found.start())
        if not (opener := (found["opener"] or "").casefold()) or opener not in _CLOSERS:
            continue
        if closer := opener not in unclosed and _CLOSERS[opener].search(text, position):
            position = closer.end()
        else:
            unclosed.add(opener)
            if opener == "<del":
                position = _end_of(_PARAGRAPH_END, text, position)
            elif not opener.startswith("<s") and _opens_its_line(text, found.start()):
                complain(
                    text.count("\n", 0, position), "a comment is not closed, and hides the rest"
                )
                position = len(text)
            else:
                continue
        kept += text[start : found.start()], "\n" * text.count("\n", found.start(), position)
        start = position
    return "".join((*kept, text[start:]))


def _is_code(text: str, start: int) -> bool:
    """Under a list item, what is indented is prose."""
    while start and text[start - 1] == "\n":
        start -= 1
    return not start or bool(_PLAIN_LINE.match(text, text.rfind("\n", 0, start) + 1))


def _opens_its_line(text: str, start: int) -> bool:
    return f"\n{text[max(start - 80, 0) : start]}".rstrip(" \t>").endswith("\n")


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.search(text, start)
    return found.end() if found else start


def _property(line: re.Match[str]) -> str:
    if line["fence"]:
        return line[0]
    fact = f"{line['name']}: {line['value']}" if is_fact(line["name"], line["value"]) else ""
    return f"{line['indent']}{OWN_BLOCK}{fact}"
