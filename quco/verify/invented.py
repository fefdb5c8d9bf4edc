"""Finds the flags, settings, variables and files of a statement that no source has."""

import re
from collections.abc import Iterator

from kb_adapter.base.words import words
from quco.evidence.evidence import Evidence
from quco.extract.code import Used, names_used_in
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.language.vocabulary import EMPTY_WORDS
from quco.extract.wording import is_within
from quco.verify.comparison import Comparison
from quco.verify.topic import is_subject

_UNIVERSAL = frozenset("-h -v --help --version".split())


def names_in(comparison: Comparison) -> list[Identifier]:
    """Those that the sources should have, if the statement is right."""
    statement = comparison.evidence.statement
    if statement.kind == "code":
        used = list(names_used_in(statement.said, statement.language))
    else:
        used = list(_in_prose(comparison))
    return [
        name
        for name, owner in used
        if not (name.is_example or name.text in _UNIVERSAL or name.sort in ("key", "url"))
        and not stands_in(name.text, comparison.conversation.text)
        and _is_the_products(name, owner, comparison.evidence)
    ]


def is_invented(name: Identifier, evidence: Evidence) -> bool:
    if evidence.has(name.text):
        return False
    if name.sort == "command":  # a manual may list a program's commands without its name
        return not any(
            stands_in(name.text.split()[1], parsed.text) for parsed in evidence.parsed_passages
        )
    # Documentation shows `a.b` as b under a, and a file within its folder.
    parts = [part for part in re.split(r"[./\\]", name.text) if part.strip("~")]
    if name.sort == "path":
        folder, _, last = name.text.replace("\\", "/").rpartition("/")
        # A last part without a file's ending may be the reader's own name for something.
        return not evidence.has(last if "." in last else folder) or len(parts) == 1
    if name.sort in ("setting", "section") and len(parts) > 1:
        lacking = [
            p
            for p in parts
            if not any(stands_in(p, parsed.text) for parsed in evidence.parsed_passages)
        ]
        # One of several parts may be the reader's own name for something.
        return parts[-1] in lacking if name.sort == "setting" else len(lacking) > 1
    return not EMPTY_WORDS.issuperset(words(name.text))


def _in_prose(comparison: Comparison) -> Iterator[Used]:
    statement = comparison.evidence.statement
    wording = statement.wording
    lines = [code for code in wording.code if re.search("[ =]", code.text)]
    for line in lines:
        if not comparison.is_the_users(line) or " -" in line.text:
            yield from names_used_in(line.text)
            yield from (
                Used(n) for n in wording.identifiers if n.start == line.start and n.sort == "flag"
            )
    for name in wording.identifiers:
        is_marked = is_within(name.start, wording.code) or name.sort in ("flag", "variable")
        is_shaped = name.sort == "file" or (name.sort == "setting" and "_" in name.text)
        is_example = name.sort != "flag" and comparison.is_the_users(name)
        if (is_marked or is_shaped) and not is_within(name.start, lines) and not is_example:
            yield Used(name)
    for code in wording.code:
        # A plain word is a product's own where a list or a table defines it.
        is_defined = statement.kind != "prose" and re.match(
            rf"`{re.escape(code.text)}`(?::| [—–-]|\Z)", wording.text
        )
        pattern = r"[a-z]+(?:-[a-z]+)*" if is_defined else r"[a-z]+(?:-[a-z]+)+"
        if re.fullmatch(pattern, code.text) and not comparison.is_the_users(code):
            yield Used(Identifier(code.start, code.end, code.text, "setting"))


def _is_the_products(name: Identifier, owner: str, evidence: Evidence) -> bool:
    """The flags of another program are not for these sources to know, nor the reader's files."""
    if not owner:
        return True
    program = owner.partition(" ")[0]
    is_prominent = is_subject(program, evidence)
    if name.sort == "flag":
        return is_prominent or (owner != program and evidence.has(owner))
    if name.sort == "command" or name.text.startswith(f"{owner}."):
        return is_prominent
    return is_prominent and program in words(name.text)
