"""The import direction, the public names, and the stored formats that every release must open."""

import ast
import json
import re
import shutil
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

from conftest import ROOT, WIKI
from fakes import Script
from quco import Juror, Jury, QuCo
from quco_bench.cli import main as bench

FORMATS = ROOT / "tests" / "formats"

# A part may import only those before it.
LAYERS = [
    *(
        f"kb_adapter.{name}"
        for name in """base content wiki readers index search dense
    knowledge_base cluster opening pruning revisions uploading""".split()
    ),
    "kb_adapter",
    *(
        f"quco.{name}"
        for name in """base codes messages results model prompt settings tracing
    infinigram wire extract evidence grading verify generate confidence training log engine
    evaluation rag langchain jury proxy mcp doctor cli""".split()
    ),
    "quco",
    "quco_bench",
]

PUBLIC = {
    "quco": "Answer Juror Jury QuCo QuCoError Report Settings open_corpus wrap",
    "quco.extract": "Context Extractor RuleExtractor Triple",
    "quco.generate": "Aside Chunk Counted Dropped Event Finished Model ModelError Opening Plan "
    "Policy Rejected Released Request Retrieved Review Search Turn Written",
    "quco.infinigram": "Corpus CorpusUnavailable Count Match SearchableCorpus Term open_corpus",
    "quco.jury": "Juror Jury Standing Verdict Vote",
    "quco.verify": "Case Claim Code Entity Excerpt Judge Sentence Statement Verdict",
    "kb_adapter": "KnowledgeBase Passage Retriever as_retriever build_store confirm contradict "
    "open_kb register_reader reinforce",
}


def layer_of(module):
    return LAYERS.index(
        max((name for name in LAYERS if f"{module}.".startswith(f"{name}.")), key=len)
    )


def imports():
    """By module, the modules of ours that it imports, within a function or not."""
    found = {}
    for package in (ROOT / "kb_adapter", ROOT / "quco", ROOT / "benchmarks" / "quco_bench"):
        for path in package.rglob("*.py"):
            module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            names = found[module.removesuffix(".__init__")] = []
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    names += (start + alias.name for alias in node.names)
    return {
        module: {name if name in found else name.rpartition(".")[0] for name in names} & {*found}
        for module, names in found.items()
    }


def test_imports_go_one_way():
    graph = imports()
    pairs = ((module, name) for module, names in graph.items() for name in names)
    assert [pair for pair in pairs if layer_of(pair[1]) > layer_of(pair[0])] == []
    assert len([*TopologicalSorter(graph).static_order()]) == len(graph)  # a circle would raise


@pytest.mark.parametrize("package", PUBLIC)
def test_the_public_names_stay_and_are_listed_in_the_docs(package):
    module, names = import_module(package), PUBLIC[package].split()
    assert sorted(module.__all__) == names
    assert all(getattr(module, name) for name in names)
    page = (ROOT / "docs" / "python.md").read_text()
    (row,) = re.findall(rf"^\| `{package}` \|(.*)", page, re.M)
    assert re.findall(r"`(\w+)`", row) == names


def test_a_calibrator_of_format_1_gives_the_same_value():
    rag = QuCo(
        Script("Team Kestrel is based in Tromsø."),
        kb=WIKI,
        calibrator=FORMATS / "calibrator-1.json",
        max_error_rate=0.3,
    )
    answer = rag.answer("Where is Team Kestrel based?")
    assert (answer.confidence, answer.calibrated, answer.abstained) == (0.9692, True, False)


def test_weights_of_format_1_give_the_same_risk():
    rag = QuCo(risk_weights=FORMATS / "weights-1.json", judge="none")
    report = rag.check("The gate is red. The gate hums loudly.", documents=["The gate is green."])
    assert [sentence.risk for sentence in report.sentences] == [0.119, 0.731]


def test_beliefs_of_format_1_open_whole():
    (standing,) = Jury([Juror(str, "ada")], beliefs=FORMATS / "beliefs-1.json").standings()
    assert (standing.right, standing.wrong) == (3, 1)


def test_a_recipe_of_format_1_opens_whole():
    from quco.training.doubt.training import Recipe

    stored = json.loads((FORMATS / "training-1.json").read_text())
    assert Recipe.read(FORMATS / "training-1.json").model_dump().items() >= {
        (name, stored[name]) for name in stored.keys() - {"kind", "format"}
    }


def test_a_run_of_format_1_is_reported_and_resumed(serve, capsys):
    shutil.copytree(FORMATS / "run-1", "run")
    server, before = serve("So the answer is Porto."), Path("run/sr-rag.jsonl").read_text()
    command = "run --dataset custom --data run/questions.csv --method sr-rag --out run --json"
    assert bench([*command.split(), "--base-url", server.url]) == 0
    assert json.loads(capsys.readouterr().out)["sr-rag"]["em"] == 100
    assert (len(server.bodies), Path("run/sr-rag.jsonl").read_text().startswith(before)) == (
        1,
        True,
    )
