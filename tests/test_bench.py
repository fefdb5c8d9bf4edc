import json
from pathlib import Path

import pytest

from fakes import event
from quco_bench.cli import main

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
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


def test_a_missing_prediction_stays_in_the_denominator(bench):
    Path("p.jsonl").write_text('{"id": "Marlin", "answer": "porto."}\n')
    assert bench("score", "p.jsonl") == {"em": 50, "f1": 50, "questions": 2, "missing": 1}


def test_a_run_compares_methods_and_can_be_scored_again(bench, serve):
    methods = ["none", "sr-rag", "fs-rag", "paper", "default"]
    server = serve(reader)
    summary = bench(
        "run", "--method", *methods, "--out", "out", "--base-url", server.url, "--jobs", "2"
    )
    assert len(server.bodies) == 6  # three of the methods make the same call, which is cached
    assert summary["none"]["reference_ahead"]["em_interval"] == [100, 100]
    assert bench("report", "out") == summary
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


def test_the_report_keeps_text_as_text_and_predictions_hold_none_of_the_data(bench, serve, capsys):
    markup = "<script>alert(1)</script>"
    Path("data.json").write_text(
        json.dumps([QUESTIONS[0] | {"question": f"Kestrel {markup}", "type": markup}])
    )
    server = serve(f"So the answer is {markup}")
    arguments = (
        "run --dataset 2wiki --data data.json --out o --method default paper+bm25 --base-url"
    )
    assert main([*arguments.split(), server.url]) == 0
    assert "default ahead, EM" in capsys.readouterr().out
    page = Path("o/report.html").read_text()
    assert (
        "<script" in page,
        "http" in page.replace(SVG_NAMESPACE, ""),
        page.count("<circle"),
    ) == (False, False, 2)
    assert "search: Kestrel &lt;script&gt;" in page
    assert "Kestrel <" not in Path("o/default.jsonl").read_text() + Path("o/run.json").read_text()


def test_a_draft_that_one_method_cut_short_is_finished_for_the_next(bench, serve):
    draft = "Kestrel is based in Rome. It is old. So the answer is Rome."
    server = serve(draft, "So the answer is Tromsø.", draft)
    summary = bench(
        "run", "--method", "paper", "stage1", "--limit", "1", "--out", "o", "--base-url", server.url
    )
    assert [summary[method]["em"] for method in ("paper", "stage1")] == [100, 0]
    assert json.loads(Path("o/stage1.jsonl").read_text())["text"] == draft


def test_stage_2_alone_retrieves_only_to_repair(bench, serve):
    server = serve("Kestrel is based in Rome.", "So the answer is Tromsø.")
    summary = bench(
        "run", "--method", "stage2", "--limit", "1", "--out", "o", "--base-url", server.url
    )
    assert ["document" in str(body) for body in server.bodies] == [False, True]
    assert summary["stage2"]["em"] == 100


def test_fl_rag_retrieves_every_32_tokens_even_within_a_sentence(bench, serve):
    opening = "Marlin" + " and" * 31
    server = serve(opening + " never shown", " more. So the answer is Porto.")
    bench("run", "--method", "fl-rag", "--limit", "1", "--out", "o", "--base-url", server.url)
    assert json.loads(Path("o/fl-rag.jsonl").read_text())["text"].startswith(f"{opening} more.")
    assert "Porto" in server.bodies[1]["messages"][-2]["content"]


def test_flare_searches_without_the_unlikely_words(bench, serve):
    def with_chances(*tokens):
        def reply(request):
            choices = (
                {"delta": {"content": text}, "logprobs": {"content": [{"logprob": logprob}]}}
                for text, logprob in tokens
            )
            request.stream([*(event(choices=[choice]) for choice in choices), event(finish="stop")])

        return reply

    unsure = with_chances(("Kestrel", 0), (" Ro", -3), ("me.", -1))
    server = serve(unsure, with_chances(("So the answer is Tromsø.", -5)))
    summary = bench(
        "run", "--method", "flare", "--limit", "1", "--out", "o", "--base-url", server.url
    )
    steps = json.loads(Path("o/traces/flare.jsonl").read_text())["steps"]
    assert [step["text"] for step in steps[:2]] == ["Kestrel Rome.", "Kestrel"]
    assert (summary["flare"]["em"], server.bodies[0]["logprobs"]) == (100, True)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("flare", "log-probabilities"),
        ("dragin", "attention weights"),
        ("seakr", "hidden states"),
        ("best", "no method 'best'"),
    ],
)
def test_a_method_that_cannot_run_is_refused(bench, serve, method, cause):
    assert cause in bench("run", "--method", method, "--out", "o", "--base-url", serve(reader).url)


@pytest.mark.slow
def test_dragin_and_flare_fire_on_a_real_model(bench):
    model = "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--max-tokens", "40"
    summary = bench("run", "--method", "dragin", "flare", "--limit", "1", "--out", "o", *model)
    fired = {name for name, row in summary.items() if row["retrievals"] >= 1 and not row["missing"]}
    assert fired == {"dragin", "flare"}


def recorded_run(folder, method, numbers, is_right):
    """Of questions whose answer is their number. Its `supported` signal tells the truth."""
    Path("numbers.csv").write_text(
        "id,question,answer\n"
        + "".join(f"{n},Which is it? {chr(256 + n)},{n}\n" for n in range(80))
    )
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "run.json").write_text('{"dataset": "custom"}')
    lines = (
        {
            "id": n,
            "answer": str(n if is_right(n) else 999),
            "signals": {"supported": is_right(n), "stated": 1},
        }
        for n in numbers
    )
    Path(folder, f"{method}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return f"{folder}/{method}.jsonl"


def test_confidence_is_fitted_on_one_run_and_scored_on_another(capsys):
    fit, test = (
        recorded_run(str(n), "default", range(n, n + 40), lambda n: n % 2) for n in (0, 40)
    )
    command = ["confidence", "--data", "numbers.csv", "--json", "--out", "plots", "--fit", fit]
    assert main([*command, "--test", test]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows["calibrator"]["auroc"] == rows["folds of the test set"]["auroc"] == 1
    assert rows["stated by the model"] == {"ece": 0.5, "brier": 0.5, "auroc": 0.5}
    assert rows["base rate"] == {"ece": 0, "brier": 0.25, "auroc": 0.5}
    assert "polyline" in Path("plots/reliability.svg").read_text()
    assert main([*command, "--test", fit]) == 2


def test_the_built_in_calibrators_have_no_signal_with_a_wrong_sign():
    fit, test = (
        recorded_run(str(n), "default", range(n, n + 40), lambda n: n % 2) for n in (0, 40)
    )
    pair = [{"highest_risk": 0.1, "unsupported": 1, "says_no": 1}, {"highest_risk": 1}]
    pair[1] |= {"unsupported": 0, "says_no": 0}
    Path("drafts.jsonl").write_text(f"{json.dumps({'signals': pair})}\n" * 20)
    command = (
        f"confidence --data numbers.csv --out o --fit {fit} --test {test} --drafts drafts.jsonl"
    )
    assert main(command.split()) == 0
    for kind, signs in {
        "concluding": {"supported": True},
        "plain": {"highest_risk": False},
    }.items():
        weights = json.loads(Path(f"o/built-in/{kind}.json").read_text())["weights"]
        assert {name: weight > 0 for name, (*_, weight) in weights.items()} == signs


def test_a_jury_of_runs_is_compared_with_its_members_and_a_plain_majority(capsys):
    members = [recorded_run("run", name, range(80), lambda n: n % 4 == 0) for name in "ab"]
    members.append(recorded_run("run", "c", range(80), lambda n: n % 4 != 1))
    assert main(["jury", *members, "--data", "numbers.csv", "--calibrating", "40", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [rows[name]["right"] for name in ("run/c", "plain majority", "jury")] == [75, 25, 75]


def test_each_ablation_runs(bench, serve):
    methods = [f"without-{part}" for part in ("focus", "pairs", "hop", "dates", "repairs")]
    summary = bench("run", "--method", *methods, "--out", "out", "--base-url", serve(reader).url)
    assert [summary[method]["em"] for method in methods] == [100] * 5
