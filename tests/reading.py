"""What the readers make of a file."""

from pathlib import Path

from kb_adapter.readers import read_pages


def sections(path):
    (page,) = read_pages(Path(path))
    return [(section.heading, section.text.strip()) for section in page.sections]


def lines(path):
    return [line for _, text in sections(path) for line in text.splitlines()]
