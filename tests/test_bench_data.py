import json
from pathlib import Path

import pytest

from kb_adapter.base.errors import QuCoError
from quco.grading.questions import Question, read_questions
from quco_bench.datasets import DATASETS

ASKED = {"question": "Who?"}
COLUMNS = {"context": {"title": ["T"], "content": [["A.", " B."]]}, "type": "bridge"}


def read(content, name="q.json"):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_questions(Path(name))


@pytest.mark.parametrize(
    "record",
    [
        {"_id": "7", "answer": "Ada", "type": "bridge", "context": [["T", ["A.", " B."]]]},
        {"id": "7", "answer": "Ada", "type": "bridge", "context": '[["T", ["A.", "B."]]]'},
        {"id": "7", "answer": "Ada"} | COLUMNS,
        {"id": "7", "golden_answers": ["Ada"], "metadata": COLUMNS},
    ],
    ids=["official", "as JSON in a cell", "Hugging Face", "FlashRAG"],
)
def test_each_layout_gives_the_same_question(record):
    assert read([ASKED | record]) == [Question("7", "Who?", ("Ada",), "bridge", (("T", "A. B."),))]


@pytest.mark.parametrize(
    "content",
    [
        {
            "Data": [
                {
                    "QuestionId": "1",
                    "Question": "Who?",
                    "Answer": {"Value": "Ada", "Aliases": ["7"]},
                }
            ]
        },
        {"1": {"QUESTION": "Who?", "final_decision": "Ada", "aliases": [7]}},
        [ASKED | {"possible_answers": '["Ada", "7"]'}],
        "Question;Answer;Aliases\r\nWho?;Ada;7|Ada\r\n;;\r\n",
    ],
    ids=["TriviaQA", "keyed by id", "PopQA", "a spreadsheet"],
)
def test_answers_and_aliases(content):
    name = "q.csv" if isinstance(content, str) else "q.json"
    assert read(content, name) == [Question("1", "Who?", ("Ada", "7"))]


def test_whole_numbers_that_were_saved_with_a_point():
    assert read("id,question,answer\n1.0,Who?,7.0", "q.csv") == [
        Question("1", "Who?", ("7.0", "7"))
    ]


def test_the_aliases_beside_a_2wiki_file_count():
    Path("id_aliases.json").write_text(
        '{"Q_id": "Q1", "aliases": ["USA"], "demonyms": ["American"]}'
    )
    (question,) = read([ASKED | {"answer": "United States", "answer_id": "Q1"}])
    assert question.answers == ("United States", "USA", "American")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([ASKED], "q.json:1: needs a 'question' and an 'answer'"),
        ([ASKED | {"answer": "a", "context": [7]}], "no known layout"),
        ([ASKED | {"answer": "a", "id": 1}] * 2, "a second question with the id 1"),
        ([], "holds no questions"),
    ],
)
def test_a_bad_file_is_refused(content, cause):
    with pytest.raises(QuCoError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("dataset", "said", "golds", "scores"),
    [
        ("2wiki", "The  U.S. Army!", ["navy", "us army"], (1, 1)),
        ("2wiki", "Zurich", ["Zürich"], (0, 0)),
        ("hotpotqa", "new new york", ["New York City"], (0, 2 / 3)),
        ("hotpotqa", "yes it is", ["yes"], (0, 0)),
        ("hotpotqa", "father-in-law", ["father in law"], (0, 0)),
        ("triviaqa", "father-in-law", ["father in law"], (1, 1)),
        ("popqa", "a noted politician", ["Politician"], (1, 2 / 3)),
        ("pubmedqa", "Yes, it does", ["yes"], (1, 1)),
        ("asqa", "Ada won it, then Bob", ["Bob and Ada won it in May"], (0.5, 0.5)),
    ],
)
def test_scoring(dataset, said, golds, scores):
    question = Question("1", "Who?", tuple(golds), readings=(("Ada",), ("Cy", "Di")))
    assert DATASETS[dataset].score(said, question) == pytest.approx(scores)


def test_a_data_set_is_downloaded_by_name_or_says_why_not(monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise ConnectionError

    (tmp_path / "hotpotqa").mkdir()
    (tmp_path / "hotpotqa" / "dev.jsonl").touch()
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **options: tmp_path)
    assert DATASETS["hotpotqa"].download() == tmp_path / "hotpotqa" / "dev.jsonl"
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(QuCoError, match=r"cannot download .* name a copy with --data"):
        DATASETS["hotpotqa"].download()


@pytest.mark.parametrize(
    ("name", "count", "field"),
    [
        ("2wiki/dev-500", 500, "triples"),
        ("hotpotqa/dev-500", 500, "gold_titles"),
        ("hotpotqa/train-500-hub-layout", 500, "gold_titles"),
        ("other/popqa", 1000, "gold_titles"),
        ("other/pubmedqa", 1000, "paragraphs"),
        ("other/asqa-dev", 948, "readings"),
        ("other/triviaqa", 150, "id"),
    ],
)
def test_real_data_sets(shared_data, name, count, field):
    questions = read_questions(shared_data / f"{name}.json.gz")
    assert len(questions) == count
    assert all(getattr(question, field) for question in questions)
