"""The flags that stand for settings, for every command that runs the loop."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from kb_adapter.passages import Method

_GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "knowledge base": {
        "kb": {
            "metavar": "K",
            "action": "append",
            "help": "a folder, a file, a store, an OpenSearch URL or a name; repeatable",
        },
        "config": {"metavar": "FILE", "help": "settings, in place of quco.toml"},
        "kb_ca": {"metavar": "FILE", "help": "OpenSearch's certificate; login in QUCO_KB_AUTH"},
        "kb_fields": {"metavar": "F", "help": "its fields' names, as in text=body,title=name"},
        "as_of": {"metavar": "DATE", "help": "the day of its pages' ratings (default: today)"},
        "retriever": {
            "choices": ["auto", *get_args(Method)],
            "help": "words alone, words and links, meaning alone, or all three",
        },
        "embedding_model": {"metavar": "M", "help": "search by meaning too, with this model"},
        "reranker": {"metavar": "M", "help": "a cross-encoder that reorders the best passages"},
    },
    "corpus": {
        "corpus": {
            "metavar": "C",
            "action": "append",
            "help": "an index folder, infinigram:NAME or a URL; repeatable (default: the kb)",
        },
        "corpus_timeout": {"metavar": "SECONDS", "help": "for a query to a corpus server"},
        "hosted_documents": {
            "action": "store_true",
            "default": None,
            "help": "read the hosted service's documents too, which is slow",
        },
    },
    "model": {
        "model": {"metavar": "M", "help": "a model of the server, or one to run in process"},
        "base_url": {"metavar": "U", "help": "an OpenAI-compatible server; key in QUCO_API_KEY"},
        "backend": {"choices": ["transformers", "vllm"], "help": "what runs a model in process"},
        "continuation": {
            "choices": ["auto", "flags", "prefill", "instruct"],
            "help": "how the server continues a partial answer",
        },
        "temperature": {"metavar": "T", "help": "0 is greedy"},
        "timeout": {"metavar": "SECONDS", "help": "how long to wait for the server's next token"},
        "extra_body": {
            "metavar": "JSON",
            "help": 'more fields for the server, as in {"reasoning_effort": "low"}',
        },
    },
    "checking": {
        "extractor": {"metavar": "E", "help": "rules, spacy[:MODEL] or model[:NAME]"},
        "judge": {"metavar": "J", "help": "detector[:FILE] (the default), none or model[:NAME]"},
        "detector_dir": {"metavar": "DIR", "help": "holds the detector (default: the cache)"},
        "judge_timeout": {"metavar": "SECONDS", "help": "a later judge gives unknown"},
        "risk_threshold": {"metavar": "P", "help": "lower catches more, with more false alarms"},
        "risk_weights": {"metavar": "FILE", "help": "made by quco fit"},
        "relation_check": {
            "action": "store_true",
            "default": None,
            "help": "under paper, also require the whole phrase to occur",
        },
        "entity_threshold": {"metavar": "N", "help": "retrieve first for a rarer subject"},
        "cooccurrence_threshold": {"metavar": "N", "help": "co-occurrences that support a claim"},
        "window": {"metavar": "N", "help": "how far apart head and tail may stand"},
        "on_outage": {
            "choices": ["answer", "refuse"],
            "help": "with the corpus or kb down: answer and say unknown, or fail",
        },
        "sources_only": {
            "action": "store_true",
            "default": None,
            "help": "count unknown as unsupported, and decline other subjects",
        },
        "on_unsupported": {
            "choices": ["hedge", "flag", "drop", "withhold"],
            "help": "the fate of a sentence that stays unsupported",
        },
    },
    "confidence": {
        "calibrator": {"metavar": "FILE", "help": "made by quco calibrate"},
        "abstain_below": {"metavar": "P", "help": "say I don't know under this confidence"},
        "max_error_rate": {"metavar": "P", "help": "abstain so that at most this share is wrong"},
    },
    "the model's own signals": {
        "model_signals": {
            "nargs": "+",
            "choices": ["logprobs", "stated"],
            "help": "its tokens' probabilities; its rating when asked",
        },
        "adapter": {"metavar": "DIR", "help": "made by quco train; gives that rating"},
    },
    "budgets": {
        "top_k": {"metavar": "N", "help": "passages for each query"},
        "max_passages": {"metavar": "N", "help": "passages in the prompt"},
        "max_repairs": {"metavar": "N", "help": "rewritten sentences in an answer"},
        "max_tokens": {"metavar": "N", "help": "generated tokens, rejected drafts included"},
        "max_thinking_tokens": {"metavar": "N", "help": "beside those, for each call to a server"},
    },
    "watching": {
        "mode": {
            "choices": ["repair", "monitor"],
            "help": "monitor changes neither prompt nor answer, and only gives verdicts",
        },
        "verdict_log": {"metavar": "FILE", "help": "keep questions, answers and verdicts in it"},
        "log_days": {
            "metavar": "N",
            "help": "for which the file keeps them; at first 30",
        },
        "keep_personal_data": {
            "action": "store_true",
            "default": None,
            "help": "do not mask addresses, numbers and secrets in the log and the spans",
        },
        "otlp_endpoint": {"metavar": "URL", "help": "send OpenTelemetry spans to this collector"},
        "trace_text": {
            "action": "store_true",
            "default": None,
            "help": "put questions and sentences into the spans",
        },
    },
    "serving": {
        "unchecked_models": {
            "metavar": "NAME[=MODEL],...",
            "help": "pass these through, as for a chat's titles or code completion",
        },
        "max_requests": {"metavar": "N", "help": "at once in each worker; more get 429"},
        "max_body_mb": {"metavar": "MB", "help": "a larger request gets 413"},
        "heartbeat": {"metavar": "SECONDS", "help": "the longest silence in a stream"},
        "send_timeout": {"metavar": "SECONDS", "help": "for a client that has stopped reading"},
        "check_threads": {"metavar": "N", "help": "checks and searches at once in each worker"},
    },
}
SEARCHING = ("knowledge base",)
CHECKING = (*SEARCHING, "corpus", "model", "checking")
MEASURING = (*CHECKING, "budgets", "the model's own signals")
ANSWERING = (*MEASURING, "confidence")
SERVING = (*CHECKING, "budgets", "confidence", "watching", "serving")


def add_settings(
    parser: argparse.ArgumentParser,
    groups: Collection[str] = ANSWERING,
    without: Collection[str] = (),
    only: Collection[str] | None = None,
) -> None:
    for title in groups:
        group = parser.add_argument_group(title)
        for name, option in _GROUPS[title].items():
            if name not in without and (only is None or name in only):
                group.add_argument(f"--{name.replace('_', '-')}", **option)


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that were given; `Settings` converts and checks them."""
    values = {
        name: getattr(arguments, name, None) for options in _GROUPS.values() for name in options
    }
    return {name: value for name, value in values.items() if value is not None}


def add_documents(parser: argparse.ArgumentParser) -> None:
    summary = "a text, Markdown or JSON file that is evidence for this call; repeatable"
    parser.add_argument("--document", action="append", type=Path, metavar="FILE", help=summary)


def documents_from(arguments: argparse.Namespace) -> list[dict[str, str]] | None:
    from kb_adapter.files import read_text
    from quco.evidence.documents import MAX_DOCUMENT_CHARS

    paths = arguments.document or ()
    return [{"text": read_text(p, MAX_DOCUMENT_CHARS), "url": str(p)} for p in paths] or None
