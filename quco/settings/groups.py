"""Every setting, described once. The flags and the table in docs/settings.md are made of these."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from kb_adapter.content.passages import Method
from quco.settings.tables import CorpusSettings, JurySettings, KbSettings, KeySettings, Mode

Continuation = Literal["auto", "flags", "prefill", "instruct"]
OnUnsupported = Literal["hedge", "flag", "drop", "withhold"]
Name = Annotated[str, Field(min_length=1)]

_SECONDS: dict[str, Any] = {"gt": 0, "le": 86_400}


def _setting(default: Any, meaning: str, flag: str | bool = False, **limits: Any) -> Any:
    """`flag` names the flag's value in the help. A switch or a choice needs only `True`."""
    return Field(default, description=meaning, json_schema_extra={"flag": flag}, **limits)


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Searching(Group, title="Knowledge base"):
    kb: str | tuple[str, ...] | None = _setting(
        None,
        "A [knowledge base](knowledge-base.md): a folder, a file, a store, an OpenSearch URL or a "
        "name. You can give several, except in the environment.",
        "K",
    )
    config: str | None = _setting(
        None,
        "The file of settings, in place of `quco.toml`. Its paths start at its own folder.",
        "FILE",
    )
    kbs: dict[Name, KbSettings] = _setting(
        {}, "[Named knowledge bases](access.md), as tables in the file"
    )
    kb_auth: SecretStr | None = _setting(None, "The login for [OpenSearch](stores.md#opensearch)")
    kb_ca: str | None = _setting(None, "OpenSearch's certificate", "FILE")
    kb_fields: dict[str, str] = _setting(
        {}, "The names of an OpenSearch index's fields, as in `text=body,title=name`", "F"
    )
    as_of: date | None = _setting(
        None,
        "The day for which [pages are rated](knowledge-base.md#page-ratings), if not today",
        "DATE",
    )
    retriever: Literal["auto", Method] = _setting(
        "auto",
        "How to [search](knowledge-base.md#ranking): by words, by words and links, by meaning, or "
        "by all three",
        True,
    )
    embedding_model: str | None = _setting(
        None, "Another model for the [search by meaning](stores.md)", "M"
    )
    reranker: str | None = _setting(
        None, "A [cross-encoder](stores.md#a-reranker) that reorders the best passages", "M"
    )
    authority: dict[str, float] = _setting(
        {}, "The weight of each kind of [link](knowledge-base.md#links)"
    )


class Counting(Group, title="Corpus"):
    corpus: tuple[str, ...] = _setting(
        (),
        "A [corpus](corpus.md) to count in, in place of the knowledge base: an index's folder, "
        "`infinigram:NAME` or a URL. You can give several.",
        "C",
    )
    corpora: dict[Name, CorpusSettings] = _setting(
        {}, "[Named corpora](access.md#who-may-read-which), as tables in the file"
    )
    corpus_timeout: float | None = _setting(
        None,
        "Seconds for a query to a corpus server, with its retries. If not set, 60 for the hosted "
        "service and 3 for others.",
        "SECONDS",
        **_SECONDS,
    )
    hosted_documents: bool = _setting(
        False,
        "Read the [hosted service's](corpus.md#the-hosted-service) documents as well as its "
        "counts. A search can take 30 seconds.",
        True,
    )


class Generating(Group, title="Model"):
    model: str | None = _setting(
        None, "A [model](models.md) of the server, or one to run in this process", "M"
    )
    base_url: str | None = _setting(
        None, "An OpenAI-compatible server. Put its key into `QUCO_API_KEY`.", "U"
    )
    api_key: SecretStr | None = _setting(None, "The server's key")
    backend: Literal["transformers", "vllm"] = _setting(
        "transformers", "What runs a model in this process", True
    )
    continuation: Continuation = _setting(
        "auto", "How the server [continues an answer](models.md#servers)", True
    )
    temperature: float = _setting(
        0.0, "At 0, the model always takes the likeliest token.", "T", ge=0, le=2
    )
    timeout: float = _setting(
        300.0, "Seconds to wait for the server's next token", "SECONDS", **_SECONDS
    )
    extra_body: dict[str, Any] = _setting(
        {}, 'More fields for the server, as in `{"reasoning_effort": "low"}`', "JSON"
    )


class Checking(Group, title="Checking"):
    preset: Literal["default", "paper"] = _setting(
        "default", "QuCo's own method, or [the published one](checking.md#presets)"
    )
    extractor: str = _setting(
        "rules",
        "The [extractor](judges.md#extractors): `rules`, `spacy[:MODEL]` or `model[:NAME]`",
        "E",
        pattern=r"^(rules|(spacy|model)(:.+)?)$",
    )
    judge: str = _setting(
        "detector",
        "The [judge](judges.md): `detector[:FILE]`, `none` or `model[:NAME]`",
        "J",
        pattern=r"^(none|(detector|model)(:.+)?)$",
    )
    detector_dir: str | None = _setting(
        None,
        "A folder for the [detector](detector.md#fetching-it-ahead), in place of the cache",
        "DIR",
    )
    judge_timeout: float = _setting(
        30.0,
        "Seconds to wait for a judge, after which a sentence is `unknown`",
        "SECONDS",
        **_SECONDS,
    )
    risk_threshold: float = _setting(
        0.27,
        "The risk from which a sentence is `unsupported`. A lower one catches more, with more "
        "false alarms.",
        "P",
        gt=0,
        le=1,
    )
    risk_weights: str | None = _setting(
        None, "A file of [`quco fit`](judges.md#fitting-it-on-your-own-labels)", "FILE"
    )
    relation_check: bool = _setting(
        False, 'Under `paper`, the phrase "head relation tail" must occur too.', True
    )
    entity_threshold: int = _setting(
        1000,
        "With a `corpus`, or under `paper`: [search first](repairs.md#the-first-prompt) if the "
        "question's names are rarer than this. At 0, the model first answers from memory.",
        "N",
        ge=0,
    )
    cooccurrence_threshold: int = _setting(
        1, "How often two names must stand together in the corpus", "N", ge=1
    )
    window: int = _setting(1000, "How many tokens apart they may stand", "N", ge=1)
    on_outage: Literal["answer", "refuse"] = _setting(
        "answer",
        "While a corpus, a knowledge base or the judge is down: answer and say `unknown`, or fail",
        True,
    )
    sources_only: bool = _setting(
        False,
        "Count `unknown` as `unsupported`, and [decline](repairs.md#questions-without-an-answer) "
        "what the sources do not answer",
        True,
    )
    on_unsupported: OnUnsupported = _setting(
        "hedge",
        "What becomes of [a sentence that stays "
        "unsupported](repairs.md#a-sentence-that-stays-unsupported). Under `paper`, the default "
        "is `flag`.",
        True,
    )


class Phrasing(Group, title="What the reader is told"):
    hedge: str = _setting("(I found no evidence for this.)", "Follows an unsupported sentence")
    no_answer: str = _setting(
        "I could not find an answer to this in the sources.",
        "Replaces a declined or withheld answer",
    )
    tentative: str = _setting(
        "(Possibly: the evidence for this is weak.)", "Follows a sentence that rests on a weak page"
    )
    unconfirmed: str = _setting(
        "(This is unconfirmed.)", "Follows one that rests on a very weak page"
    )
    abstention: str = _setting("I don't know.", "Replaces an answer whose confidence is too low")
    likely: str = _setting(
        "(This is probably right, but I am not certain.)",
        "Ends an answer with a fitted confidence under 0.8",
    )
    unsure: str = _setting(
        "(I am unsure of this answer.)", "Ends one with a fitted confidence under 0.5"
    )


class Abstaining(Group, title="Confidence"):
    calibrator: str | None = _setting(
        None, "A file of [`quco calibrate`](answer-confidence.md#fitting-a-calibrator)", "FILE"
    )
    abstain_below: float | None = _setting(
        None, "The least confidence at which an answer goes out", "P", ge=0, le=1
    )
    max_error_rate: float | None = _setting(
        None, "Abstain so that at most this share of the answers is wrong", "P", gt=0, lt=1
    )
    jury: JurySettings | None = _setting(
        None, "A [jury](answer-confidence.md#in-qucotoml), as a table in the file"
    )


class Doubting(Group, title="The model's own signals"):
    model_signals: tuple[Literal["logprobs", "stated"], ...] = _setting(
        (),
        "Record its tokens' probabilities, or its rating when asked, even if the calibrator does "
        "not weigh them",
        True,
    )
    adapter: str | None = _setting(
        None,
        "A folder of [`quco train`](answer-confidence.md#teaching-a-model-to-doubt), which gives "
        "that rating",
        "DIR",
    )


class Budgets(Group, title="Budgets"):
    top_k: int = _setting(
        3,
        "Passages for each query. With 3 or more, the first prompt is also [filled with further "
        "sections](repairs.md#the-first-prompt) of long pages.",
        "N",
        ge=1,
    )
    max_passages: int = _setting(6, "Passages in the prompt, and queries for one repair", "N", ge=1)
    max_repairs: int = _setting(
        4, "Attempts at a repair in one answer. At 0, drafts are only checked.", "N", ge=0
    )
    repair_timeout: float = _setting(
        60.0,
        "Seconds that the model may stay silent in a repair, before the draft goes out hedged",
        **_SECONDS,
    )
    max_tokens: int = _setting(
        1024,
        "Tokens written for one answer, rejected drafts included. In the proxy, only the request "
        "sets a limit.",
        "N",
        ge=1,
    )
    max_thinking_tokens: int = _setting(
        16_384,
        "Further tokens for a server's [reasoning](models.md#reasoning), in each call",
        "N",
        ge=0,
    )


class Monitoring(Group, title="Monitoring"):
    mode: Mode = _setting(
        "repair",
        "In [`monitor`](monitoring.md), QuCo gives verdicts, and changes neither prompt nor "
        "answer.",
        True,
    )
    verdict_log: str | None = _setting(
        None,
        "A file that [records](monitoring.md#the-verdict-log) questions, answers and verdicts",
        "FILE",
    )
    log_days: float | None = _setting(
        None, "Days for which that file keeps a record. A new file starts with 30.", "N", gt=0
    )
    log_max_mb: float | None = _setting(
        None, "The size past which its oldest records go. A new file starts with 10,000.", ge=1
    )
    keep_personal_data: bool = _setting(
        False,
        "Do not [mask](monitoring.md#personal-data) addresses, numbers and secrets in the log "
        "and the spans",
        True,
    )
    otlp_endpoint: str | None = _setting(
        None, "A collector of OpenTelemetry [spans](monitoring.md#spans), over OTLP and HTTP", "URL"
    )
    trace_text: bool = _setting(False, "Put questions, answers and queries into the spans", True)


class Serving(Group, title="Serving"):
    proxy_keys: tuple[SecretStr, ...] = _setting((), "The [proxy's own keys](proxy.md#keys)")
    keys: dict[str, KeySettings] = _setting(
        {},
        "[Keys that read only some knowledge bases](access.md#who-may-read-which), as tables in "
        "the file",
    )
    unchecked_models: dict[str, str] = _setting(
        {},
        "Models that the proxy [passes through](proxy.md#what-passes-through-unchecked), as for a "
        "chat's titles",
        "NAME[=MODEL],...",
    )
    max_requests: int = _setting(4096, "Requests at once in each worker. More get 429.", "N", ge=1)
    max_body_mb: float = _setting(32, "The largest request. A larger one gets 413.", "MB", gt=0)
    heartbeat: float = _setting(2.0, "The longest silence in a stream, in seconds", "SECONDS", gt=0)
    send_timeout: float = _setting(
        30.0,
        "Seconds after which a client that has stopped reading counts as gone",
        "SECONDS",
        gt=0,
    )
    check_threads: int = _setting(
        32,
        "Checks and searches at once, in each worker and in the async methods",
        "N",
        ge=1,
        le=1024,
    )
