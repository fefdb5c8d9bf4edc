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
