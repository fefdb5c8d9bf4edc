import json

import pytest

from quco_bench.cli import main


def test_recall_counts_the_gold_paragraphs_found(tmp_path, capsys):
    context = [
        ["Zeppelin", ["It flew with Ada Moor."]],
        ["Ada Moor", ["A pilot."]],
        ["Kite", ["It has a string."]],
    ]
    question = {"_id": "1", "question": "Where is the Zeppelin's captain from?", "answer": "x"}
    gold = {"supporting_facts": [["Zeppelin", 0], ["Ada Moor", 0]], "context": context}
    (tmp_path / "q.json").write_text(json.dumps([question | gold]))
    main("recall --dataset 2wiki --data q.json --compare bm25 graph --json --out o".split())
    rows = json.loads(capsys.readouterr().out)
    assert (rows["bm25"]["recall@5"], rows["graph"]["recall@5"]) == (50, 100)
    stored = json.loads((tmp_path / "o").read_text())
    assert (stored["figures"], stored["incomplete"]) == (rows, {"bm25": ["1"], "graph": []})


def test_the_wiki_benchmark_measures_each_step_in_its_unit(tmp_path, capsys):
    text = " ".join(f"Zeppelin number {number} flew." for number in range(300))
    (tmp_path / "a.jsonl").write_text(json.dumps({"title": "Airship", "text": text}))
    assert main("wiki --data a.jsonl --pages 12 --json".split()) == 0
    row = {name: sizes["12 pages"] for name, sizes in json.loads(capsys.readouterr().out).items()}
    # A page has 2,800 characters of the article, and some structure around them.
    assert 2800 < row.pop("Markdown MB") * 1e6 / 12 < 3300
    assert 0.001 < row.pop("cache MB") < 1
    assert all(10 < row.pop(name) < 10_000 for name in ("its peak MB", "peak MB, searching"))
    assert 0 < row.pop("search, median ms") <= row.pop("search, 95th percentile ms")
    assert row.keys() == {"first index s", "reopen and search s", "search after an edit s"}
    assert min(row.values()) > 0


@pytest.mark.slow
def test_the_proxy_benchmark_gets_every_answer_right(capsys):
    assert main("proxy --streams 20 --requests 40 --json".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["of those, failed or wrong"], found["of all, failed or wrong"]) == (0, 0)


def test_detect_scores_real_answers_beside_flagging_everything(tmp_path, capsys):
    def line(text, wrong, **more):
        spans = [{"start": 0, "end": 5}] if wrong else []
        return json.dumps(
            {"text": text, "documents": ["The gate is 4 m wide."], "spans": spans} | more
        )

    right, false = "The gate is 4 m wide.", "The gate is 9 m wide."
    lines = [line(false, True), line(right, True), line(right, False), line(right, False)]
    (tmp_path / "r.jsonl").write_text("\n".join([*lines, line(false, False, split="train")]))
    assert main("detect --dataset ragtruth --data r.jsonl --json".split()) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [rows["QuCo"][name] for name in ("answers", "caught", "false alarms")] == [4, 50, 0]
    assert (rows["QuCo"]["F1"], rows["flag everything"]["F1"]) == (66.7, 66.7)


def test_detect_counts_an_error_only_where_its_own_sentence_is_flagged(wiki_of, tmp_path, capsys):
    wiki = wiki_of({"Gate": "The gate is 4 m wide. The gate is painted green."})
    right, wrong = (
        "The gate is 4 m wide. The gate is green.",
        "The gate is 9 m wide. The gate is green.",
    )
    pairs = [
        {"id": f"a-{n}", "right": right, "wrong": wrong, "error": error}
        for n, error in ((2, "9 m"), (4, "green"), (5, "9 m"))
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    command = f"detect --dataset answers --ids even --data a.jsonl --kb {wiki} --json --out o"
    assert main(command.split()) == 0
    stored = (tmp_path / "o").read_text()
    assert (json.loads(stored)["false alarms"], str(wiki) in stored) == ([], False)
    assert list(json.loads(capsys.readouterr().out)["QuCo"].values())[:5] == [50, 50, 0, 100, 4]


def test_a_folds_weights_have_not_seen_its_answers(tmp_path):
    def write(odd_one_is_wrong):
        lines = [
            {"id": n, "text": text, "documents": ["The depot repairs lamps."], "label": label}
            for n in range(60)
            for text, label in (("The depot repairs lamps too.", 0), ("It sells big kilns.", 1))
        ]
        odd = lines[0] | {"label": int(odd_one_is_wrong)}
        (tmp_path / "l.jsonl").write_text("\n".join(map(json.dumps, [*lines, odd])))
        assert main("fit --data l.jsonl --out w".split()) == 0
        return [(tmp_path / "w" / f"without-fold-{fold}.json").read_text() for fold in range(5)]

    same = [one == other for one, other in zip(write(True), write(False), strict=True)]
    assert sorted(same) == [False] * 4 + [True]


def test_repairs_tells_what_became_of_each_draft_and_reply(wiki_of, serve, tmp_path, capsys):
    right, wrong = "The gate is 4 m wide.", "The gate is 9 m wide."
    wiki = wiki_of({"Gate": f"# Gate\n{right} The gate is painted green."})
    line = {"question": "How wide is the gate?", "right": right, "wrong": wrong, "error": "9 m"}
    lines = [
        line | {"id": "a-1", "pages": ["Gate.md"], "answer": ["4 m"]},
        line | {"id": "a-2", "pages": ["Fence.md"], "answer": ["7 m"]},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = f"repairs --data a.jsonl --kb {wiki} --out out --json --base-url {serve(right).url}"
    assert main(command.split()) == 0
    shares = {name: row["%"] for name, row in json.loads(capsys.readouterr().out).items()}
    assert (
        shares.items()
        >= {
            "answer in the first prompt": 50,
            "answering page cited": 50,
            "caught error made true or withdrawn": 100,
            "error shown without a mark": 0,
            "right reply changed": 0,
            "reply holds the answer: default": 50,
            "reply holds the answer: sr-rag": 50,
            "AUROC of right against wrong": 100,
        }.items()
    )
    first = json.loads((tmp_path / "out/transcripts.jsonl").read_text().splitlines()[0])
    assert (first["wrong"], first["default rejected"]) == (right, [])

    vague = {"wrong": "The gate is pretty.", "error": "pretty", "id": "a-3", "pages": ["Gate.md"]}
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, [lines[0], line | vague])))
    assert main([*command.split(), "--without-model", "--risk-threshold", "1"]) == 0
    unaided = json.loads(capsys.readouterr().out)
    assert unaided["caught error made true or withdrawn"] == {"%": 0, "of": 1}
    assert unaided["error shown without a mark"] == {"%": 50, "of": 2}


@pytest.mark.slow
def test_the_load_benchmark_checks_each_stream_and_sees_the_workbook(capsys):
    assert main("load --streams 2 --rows 3000 --json".split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["2 at once: sentences a second and core"] > 0
    assert found["until the workbook shows, s"] > 0
