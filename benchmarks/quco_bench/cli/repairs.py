"""`quco-bench repairs`"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quco.cli.options import MEASURING, add_settings, settings_from
from quco.cli.running import Commands, positive
from quco.cli.tables import table

_REPLY_TOKENS = 200  # of the model's own replies


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("repairs", help="measure prompts and repairs on documentation")
    parser.add_argument("--data", required=True, type=Path, metavar="FILE", help="JSON Lines")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="resumes from it")
    parser.add_argument("--ids", choices=["odd", "even"], help="only lines whose id ends so")
    parser.add_argument("--limit", type=positive, metavar="N", help="only the first N questions")
    parser.add_argument("--jobs", type=positive, default=1, metavar="N", help="questions at once")
    summary = "ask no model: a draft stays as it is, with its hedges"
    parser.add_argument("--without-model", action="store_true", help=summary)
    parser.add_argument("--json", action="store_true")
    add_settings(parser, MEASURING)
    parser.set_defaults(run=_repairs)


def _repairs(arguments: argparse.Namespace) -> int:
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.json_cache import JsonCache
    from kb_adapter.base.records import Record, read_records
    from kb_adapter.base.storage import write_atomically
    from quco.cli.progress import progress_bar
    from quco.engine.assembly import build_engine
    from quco.engine.engine import Engine
    from quco.evaluation.comparing import RetrieveOnce
    from quco.generate.models import open_model
    from quco.settings import Settings
    from quco_bench.calls import CachedModel, Clock
    from quco_bench.cli.common import has_ids
    from quco_bench.documentation import Line, answer_to, can_be_graded, of_drafts, of_reply, totals

    records = [r for r in read_records(arguments.data) if has_ids(r, arguments.ids)]
    if not (records := records[: arguments.limit]):
        raise QuCoError(f"{arguments.data}: holds no questions to measure on")
    settings = Settings.load(**settings_from(arguments))
    identity = settings.model_dump(include={"model", "base_url", "backend", "continuation"})
    arguments.out.mkdir(parents=True, exist_ok=True)
    cache, model = JsonCache(arguments.out / "cache"), None
    if not arguments.without_model:
        model = CachedModel(open_model(None, settings), cache, identity, Clock())
    engine = build_engine(settings, lambda: open_model(None, settings))
    engine.require_evidence(None)
    once = build_engine(
        settings, lambda: open_model(None, settings), engine.kb, policy=RetrieveOnce()
    )
    methods: dict[str, Engine] = {"default": engine, "sr-rag": once}
    short = settings.model_copy(update={"max_tokens": min(settings.max_tokens, _REPLY_TOKENS)})

    def measured(record: Record) -> Line:
        line = {"id": record.text("id"), **of_drafts(record, engine, model, settings)}
        for name, method in methods.items():
            if model and can_be_graded(record):
                line |= of_reply(record, name, answer_to(record, method, model, short))
        return line

    lines = []
    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        with progress_bar("answering", len(records)) as show:
            for line in pool.map(measured, records):
                lines.append(line)
                show(len(lines))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    rows = totals(lines)
    transcripts = "".join(json.dumps(line) + "\n" for line in lines)
    write_atomically(arguments.out / "transcripts.jsonl", transcripts.encode())
    print(json.dumps(rows) if arguments.json else table("", rows))
    return 0
