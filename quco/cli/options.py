"""The flags that stand for settings, for every command that runs the loop."""

import argparse
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from quco.cli.running import Parser

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

# By the titles of the settings' groups.
SEARCHING = ("Knowledge base",)
CHECKING = (*SEARCHING, "Corpus", "Model", "Checking")
MEASURING = (*CHECKING, "Budgets", "The model's own signals")
ANSWERING = (*MEASURING, "Confidence")
SERVING = (*CHECKING, "Budgets", "Confidence", "Monitoring", "Serving")

_REPEATABLE = "kb", "corpus"
_MARKUP = re.compile(r"\[([^]]+)\]\([^)]*\)|`")


def add_settings(
    parser: Parser,
    groups: Collection[str] = ANSWERING,
    without: Collection[str] = (),
    only: Collection[str] | None = None,
) -> None:
    """Once that command is chosen, so that the others start without Pydantic."""
    parser.when_chosen = partial(_add_flags, parser, groups, without, only)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given; `Settings` converts and checks them."""
    from quco.settings import Settings

    flags = (name for name, field in Settings.model_fields.items() if _flag_of(field))
    return {name: value for name in flags if (value := getattr(arguments, name, None)) is not None}


def add_documents(parser: argparse.ArgumentParser) -> None:
    summary = "a text, Markdown or JSON file that is evidence for this call; repeatable"
    parser.add_argument("--document", action="append", type=Path, metavar="FILE", help=summary)


def documents_from(arguments: argparse.Namespace) -> list[dict[str, str]] | None:
    from kb_adapter.base.files import read_text
    from quco.evidence.documents import MAX_DOCUMENT_CHARS

    paths = arguments.document or ()
    return [{"text": read_text(p, MAX_DOCUMENT_CHARS), "url": str(p)} for p in paths] or None


def _add_flags(
    parser: Parser, titles: Collection[str], without: Collection[str], only: Collection[str] | None
) -> None:
    from quco.settings import GROUPS

    for title in titles:
        group = parser.add_argument_group(title)
        for name, field in GROUPS[title].model_fields.items():
            if _flag_of(field) and name not in without and (only is None or name in only):
                summary = _MARKUP.sub(r"\1", field.description or "")
                summary += f" (default: {field.default})" if field.default else ""
                group.add_argument(
                    f"--{name.replace('_', '-')}", help=summary, **_kind(name, field)
                )


def _kind(name: str, field: "FieldInfo") -> dict[str, Any]:
    if field.annotation is bool:
        return {"action": "store_true", "default": None}
    if _flag_of(field) is not True:
        return {"metavar": _flag_of(field), "action": "append" if name in _REPEATABLE else "store"}
    if get_origin(field.annotation) is Literal:
        return {"choices": get_args(field.annotation)}
    return {"nargs": "+", "choices": get_args(get_args(field.annotation)[0])}


def _flag_of(field: "FieldInfo") -> object:
    return isinstance(field.json_schema_extra, dict) and field.json_schema_extra["flag"]
