import json
from pathlib import Path

import pytest

from fakes import event
from quco_bench.cli import main
from quco_bench.datasets import read_questions
from quco_bench.scoring import exact_match, f1

QUESTIONS = [
    {
        "_id": name,
        "question": f"Where is {name} based?",
        "answer": city,
        "context": [[name, [f"{name} is a team.", f" It is based in {city}."]]],
    }
    for name, city in (("Kestrel", "Tromsø"), ("Marlin", "Porto"))
]


@pytest.fixture
def bench(capsys):
    Path("data.json").write_text(json.dumps(QUESTIONS))

    def run(*arguments):
        status = main([*arguments, "--dataset", "2wiki", "--data", "data.json", "--json"])
        out, error = capsys.readouterr()
        return json.loads(out) if status == 0 else error

    return run


def reader(request):
    """Knows the city only if the last message holds it."""
    prompt = request.body["messages"][-1]["content"]
    (city,) = (question["answer"] for question in QUESTIONS if question["question"] in prompt)
    city = city if city in prompt else "Rome"
    request.stream([event(f"So the answer is {city}.", finish="stop")])


@pytest.mark.parametrize(
    ("prediction", "gold", "scores"),
    [
        ("The  U.S. Army!", "us army", (1, 1)),
        ("Zurich", "Zürich", (0, 0)),
        ("new new york", "New York City", (0, 2 / 3)),
        ("yes it is", "yes", (0, 0)),
        ("father-in-law", "father in law", (0, 0)),
    ],
)
def test_official_scoring(prediction, gold, scores):
    assert (exact_match(prediction, gold), f1(prediction, gold)) == pytest.approx(scores)


def test_recall_counts_the_gold_paragraphs_found(tmp_path, capsys):
    context = [
        ["Zeppelin", ["It flew with Ada Moor."]],
        ["Ada Moor", ["A pilot."]],
        ["Kite", ["It has a string."]],
    ]
    question = {"_id": "1", "question": "Where is the Zeppelin's captain from?", "answer": "x"}
    gold = {"supporting_facts": [["Zeppelin", 0], ["Ada Moor", 0]], "context": context}
    (tmp_path / "q.json").write_text(json.dumps([question | gold]))
    main("recall --dataset 2wiki --data q.json --compare bm25 graph --json".split())
    rows = json.loads(capsys.readouterr().out)
    assert (rows["bm25"]["recall@5"], rows["graph"]["recall@5"]) == (50, 100)


def test_the_wiki_benchmark_measures_each_step(tmp_path, capsys):
    text = " ".join(f"Zeppelin number {number} flew." for number in range(300))
    (tmp_path / "a.jsonl").write_text(json.dumps({"title": "Airship", "text": text}))
    assert main("wiki --data a.jsonl --pages 12 --json".split()) == 0
    assert len(json.loads(capsys.readouterr().out)) == 9


@pytest.mark.slow
def test_the_proxy_benchmark_gets_every_answer_right(capsys):
    assert main("proxy --streams 20 --requests 40 --json".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["of those, failed or wrong"], found["of all, failed or wrong"]) == (0, 0)


def test_a_missing_prediction_stays_in_the_denominator(bench):
    Path("p.jsonl").write_text('{"id": "Marlin", "answer": "porto."}\n')
    assert bench("score", "p.jsonl") == {"em": 50, "f1": 50, "questions": 2, "missing": 1}


def test_a_run_compares_methods_and_can_be_scored_again(bench, serve):
    methods = ["none", "sr-rag", "fs-rag", "paper", "default"]
    summary = bench("run", "--method", *methods, "--out", "out", "--base-url", serve(reader).url)
    assert [summary[method]["em"] for method in methods] == [0, 100, 100, 100, 100]
    assert [summary[method]["retrievals"] for method in methods] == [0, 1, 1, 1, 1]
    assert bench("score", "out/paper.jsonl")["em"] == 100


def test_a_run_resumes_after_a_kill_but_not_with_other_settings(bench, serve):
    server = serve(reader)
    run = "run", "--method", "sr-rag", "--out", "out", "--base-url", server.url
    bench(*run, "--limit", "1")
    with Path("out/sr-rag.jsonl").open("a") as file:
        file.write('{"id": "Marlin", "ans')
    assert bench(*run)["sr-rag"]["em"] == 100
    assert len(server.bodies) == 2
    assert "another top_k" in bench(*run, "--top-k", "1")


def test_a_failed_question_is_counted_and_a_dead_server_ends_the_run(bench, serve):
    def fail(request):
        request.reply(500, {"error": "on fire"})

    run = "run", "--method", "sr-rag", "--base-url"
    summary = bench(*run, serve(fail, reader).url, "--out", "a")["sr-rag"]
    assert (summary["em"], summary["missing"]) == (50, 1)
    assert "on fire" in bench(*run, serve(fail).url, "--out", "b")


def test_a_missing_conclusion_is_asked_for_and_counted(bench, serve):
    server = serve("It is in the north.", " Tromsø. Or not.")
    summary = bench(
        "run", "--method", "none", "--limit", "1", "--out", "o", "--base-url", server.url
    )
    assert (summary["none"]["em"], summary["none"]["model_calls"]) == (100, 2)


@pytest.mark.parametrize(
    "name", ["2wiki/dev-500", "hotpotqa/dev-500", "hotpotqa/train-500-hub-layout"]
)
def test_real_data_sets(shared_data, name):
    questions = read_questions(shared_data / f"{name}.json.gz")
    assert len(questions) == 500
    assert all(question.answer and question.paragraphs for question in questions)
