"""`quco report`"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from quco.cli.running import Commands, positive

if TYPE_CHECKING:
    from quco.log.selection import Json, Selection

_FILTERS = {
    "day": ("DAY", "such as 2026-05-31, in UTC"),
    "since": ("DAY", "from this day on"),
    "until": ("DAY", "up to the end of this day"),
    "key": ("NAME", "of the proxy"),
    "answer": ("ID", "one answer"),
    "code": ("CODE", "such as other_value"),
    "page": ("PAGE", "a part of the evidence's title, or its path or URL"),
}
_SHOWN, _RANKED_IN_JSON = 10, 1000


def add_command(commands: Commands) -> None:
    summary = "show what a verdict log holds: flagged sentences, gaps and contradicted pages"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("log", type=Path, help="the file that --verdict-log named")
    filters = parser.add_argument_group("filters")
    for name, (metavar, meaning) in _FILTERS.items():
        filters.add_argument(f"--{name}", metavar=metavar, help=meaning)
    filters.add_argument(
        "--show",
        choices=["flagged", "repaired", "passed", "failed", "marked", "all"],
        help="the sentences to list; default: flagged, with the drafts that were repaired",
    )
    parser.add_argument(
        "--limit", type=positive, metavar="N", help=f"of each list; default: {_SHOWN} on a screen"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", type=Path, metavar="FILE", help="the sentences, for a spreadsheet")
    form.add_argument("--labels", type=Path, metavar="FILE", help="the marks, for quco fit")
    form.add_argument("--serve", action="store_true", help="the review page, on this machine")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: a free one")
    parser.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> int:
    from quco.log.exports import labels_of, table_of
    from quco.log.listing import all_sentences_of, sentences_of
    from quco.log.selection import Filter, Selection, Viewer

    given = {name: getattr(arguments, name) for name in (*_FILTERS, "show")}
    selection, limit = Selection(arguments.log, Viewer(), Filter.of(given)), arguments.limit
    with selection.reading():  # a file that is no log is refused before anything is written
        pass
    if arguments.serve:
        _serve(arguments.log, arguments.port, given)
    elif arguments.csv:
        lines = _export(table_of(selection), arguments.csv, arguments.log)
        print(f"Sentences written: {lines - 1:,}", file=sys.stderr)
    elif arguments.labels:
        lines = _export(labels_of(selection), arguments.labels, arguments.log)
        print(f"Labels written: {lines:,}", file=sys.stderr)
    elif arguments.json:
        sentences = islice(all_sentences_of(selection), limit and min(limit, sys.maxsize))
        _print_json(_overview(selection, limit or _RANKED_IN_JSON), sentences)
    else:
        from quco.cli.report_view import show_log

        limit = limit or _SHOWN
        show_log(_overview(selection, limit), sentences_of(selection, min(limit, sys.maxsize)))
    return 0


def _overview(selection: "Selection", limit: int) -> "Json":
    from quco.log.marks import thresholds_of
    from quco.log.summary import codes_of, summary_of
    from quco.log.wanted import contradicted_pages, gaps_of

    return summary_of(selection) | {
        "codes": codes_of(selection),
        "gaps": gaps_of(selection, limit),
        "pages": contradicted_pages(selection, min(limit, sys.maxsize)),
        "thresholds": thresholds_of(selection),
    }


def _print_json(overview: "Json", sentences: Iterable["Json"]) -> None:
    """The sentences may be more than fit into memory."""
    print(json.dumps(overview | {"flagged": []}).removesuffix("]}"), end="")
    for number, sentence in enumerate(sentences):
        print(", " * bool(number) + json.dumps(sentence), end="")
    print("]}")


def _export(lines: Iterable[bytes], path: Path, log: Path) -> int:
    """Whole or not at all, and as private as the log. Gives the number of lines."""
    from kb_adapter.base.errors import QuCoError

    if path == Path("-"):
        return sum(bool(sys.stdout.buffer.write(line)) for line in lines)
    if path.exists() and (path.samefile(log) or not path.is_file()):
        raise QuCoError(f"{path}: an export needs a file of its own, or - for the output")
    try:
        with tempfile.TemporaryDirectory(prefix=".quco-", dir=path.parent) as folder:
            with (draft := Path(folder, "export")).open("wb") as file:
                count = sum(bool(file.write(line)) for line in lines)
                file.flush()
                os.fsync(file.fileno())
            draft.chmod(0o600)
            draft.replace(path)
    except OSError as error:
        raise QuCoError(f"{path}: cannot be written: {error.strerror}") from error
    return count


def _serve(log: Path, port: int, given: dict[str, str | None]) -> None:
    from urllib.parse import urlencode

    from kb_adapter.base.errors import needs_extra

    with needs_extra("proxy", "quco report --serve"):
        from quco.proxy.review.alone import serve_alone

    query = urlencode({name: value for name, value in given.items() if value})
    serve_alone(log, port, lambda url: print(f"{url}?{query}".removesuffix("?"), flush=True))
