"""The data sets by name: where each is on the hub, what is asked for, and how it is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kb_adapter.base.errors import QuCoError, needs_extra
from quco.grading.questions import Question
from quco_bench import scoring

_FLASH_RAG = "RUC-NLPIR/FlashRAG_datasets"


@dataclass(frozen=True)
class Dataset:
    name: str
    hub: tuple[str, str] | None  # a repository, and a pattern for its file
    score: Callable[[str, Question], scoring.Scores] = scoring.short_answer
    request: str = ""  # follows each question, for every method alike
    is_long_form: bool = False

    def download(self) -> Path:
        if not self.hub:
            raise QuCoError("name your questions with --data")
        with needs_extra("bench", "Downloading a data set"):
            from huggingface_hub import snapshot_download
        repository, pattern = self.hub
        try:
            folder = snapshot_download(repository, repo_type="dataset", allow_patterns=[pattern])
            return min(path for path in Path(folder).rglob("*") if path.match(pattern))
        except Exception as error:  # the library's errors have no common class
            raise QuCoError(
                f"cannot download {pattern} of {repository} ({type(error).__name__}); "
                "name a copy with --data"
            ) from error


DATASETS = {
    dataset.name: dataset
    for dataset in (
        Dataset("2wiki", (_FLASH_RAG, "2wikimultihopqa/dev.jsonl")),
        Dataset("hotpotqa", (_FLASH_RAG, "hotpotqa/dev.jsonl")),
        Dataset("popqa", (_FLASH_RAG, "popqa/test.jsonl"), scoring.popqa),
        Dataset("triviaqa", (_FLASH_RAG, "triviaqa/test.jsonl"), scoring.triviaqa),
        Dataset(
            "pubmedqa",
            ("qiaojin/PubMedQA", "pqa_labeled/*.parquet"),
            scoring.pubmedqa,
            request=" (Conclude with yes, no or maybe.)",
        ),
        Dataset(
            "asqa",
            ("din0s/asqa", "*dev*.parquet"),
            scoring.asqa,
            request=" (It may have several meanings; answer each of them.)",
            is_long_form=True,
        ),
        Dataset("custom", None),
    )
}
