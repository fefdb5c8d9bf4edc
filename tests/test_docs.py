"""The manual's examples, in a folder with the files that they name and a scripted model.

Commands in `sh` blocks are run. Those in `console` blocks must also print what follows them, and a
`python` block must print the `output` block after it. CONTRIBUTING.md has the conventions.
"""

import ast
import gzip
import io
import json
import re
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import pytest

import settings_table
from conftest import ROOT, WIKI
from quco import Settings, cli
from quco.log.writer import VerdictLog
from quco.verify import Code
from quco_bench import cli as bench_cli

PAGES = {page.name: page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
COMMANDS = {"quco": cli, "quco-bench": bench_cli}
REPLY = "The build cache is run by Team Kestrel."
PROXY = "http://127.0.0.1:8100"
PACKAGE = "(?:quco|kb_adapter|quco_bench)"
NAMESAKES = {"quco.toml", "quco.codes"}  # a file and a span's attribute, named like modules
PYTHON_AND_OUTPUT = r"```python\n(.*?)```(?:\s*```output\n(.*?)```)?"

# These never end, download something, or need a cluster or a file that is only a placeholder.
ONLY_PARSED = re.compile(
    r" serve |--serve| mcp | train |--adapter|spacy:|hybrid|kb build|\.store|s3://|:9200|:8400"
    r"|bench review| fetch |--make|detector:ours"
    r"|\b(?:FILE|DEV|PROGRAM)\b"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def commands(page):
    """Each command of ours, with what the page shows as its output, or None."""
    found = []
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", PAGES[page], re.S):
        joined = block.replace("\\\n", " ")
        if language == "sh":
            found += [(line, None) for line in joined.splitlines()]
        else:
            found += re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", joined, re.M)
    return [(line, shown) for line, shown in found if line.partition(" ")[0] in COMMANDS]


def assert_shown(shown, printed):
    """Line breaks may differ, and so may scores and sizes, which move with weights and formats.
    A … stands for any text."""

    def plain(text):
        return re.sub(r"\d+\.\d+", "#", " ".join(text.split()))

    pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("…"))
    assert re.fullmatch(pattern, plain(printed)), f"shown:\n{shown}\nprinted:\n{printed}"


def make_files(page):
    for name, text in re.findall(r"^cat > (\S+) <<'EOF'\n(.*?)^EOF$", PAGES[page], re.M | re.S):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def local(serve, quco, monkeypatch):
    """Makes the files, and gives a function that points an example at the scripted model."""
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(WIKI, "kb")
    shutil.copytree(WIKI, "notes")
    Path("kb/Build Cache 2.md").write_text("The build cache listens on port 7444.")
    article = {"title": "Marie Curie", "text": "Marie Curie was born in Warsaw."}
    Path("wikipedia.jsonl.gz").write_bytes(gzip.compress(json.dumps(article).encode()))
    Path("answer.txt").write_text(REPLY)
    Path("answers.jsonl").write_text(json.dumps({"text": REPLY}))
    asked = [{"question": f"Who runs cache {n}?", "answer": "Team Kestrel"} for n in range(10)]
    rows = ["question,answer", *(",".join(question.values()) for question in asked)]
    Path("questions.csv").write_text("\n".join(rows))
    context = [["Build Cache", [REPLY]]]
    Path("dev.json").write_text(json.dumps([one | {"context": context} for one in asked]))
    make_files("start-library.md")
    url = serve(REPLY).url
    monkeypatch.setenv("QUCO_BASE_URL", url)
    return lambda text: re.sub(r"http://localhost:(11434|8080)/v1|\bURL\b", url, text)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page, local, capsys, monkeypatch):
    make_files(page)
    Path("quco.toml").write_text(local("".join(blocks(page, "toml"))))
    for line, shown in commands(page):
        program, *arguments = shlex.split(local(line).replace(" D ", " 2wiki "), comments=True)
        files = {}
        for sign in {"<", ">"}.intersection(arguments):
            place = arguments.index(sign)
            files[sign] = Path(arguments[place + 1])
            del arguments[place : place + 2]
        is_run = not ONLY_PARSED.search(line)
        with monkeypatch.context() as patch:
            if "<" in files:
                patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(files["<"].read_bytes())))
            if not is_run:
                patch.setattr(COMMANDS[program], "run", lambda p, a: int(not p.parse_args(a).run))
            if shown is not None:
                patch.setenv("COLUMNS", "100")
                patch.setattr("sys.stderr", sys.stdout)
            status = COMMANDS[program].main(arguments)
        if "--verdict-log" in arguments:  # as the end of the process would
            VerdictLog(arguments[arguments.index("--verdict-log") + 1]).flush(60)
        output, errors = capsys.readouterr()
        is_flagged = arguments[0] == "check" and "unsupported" in output
        assert status == is_flagged, f"{line}\n{output}{errors}"
        if is_run and shown is not None:
            assert_shown(shown, output)
        if ">" in files:
            files[">"].write_text(output)


# For pages that show no output: an expression of ours to follow their Python, and its value.
PYTHON = {
    "README.md": ("rag.answer('Who runs the build cache?').sentences[0].status", "supported"),
    "corpus.md": ("corpus.cooccur('Marie Curie', 'Warsaw').value", 1),
}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_runs(page, local, quco, proxy, capsys):
    make_files(page)
    if page in PYTHON:
        quco("index", "build", "wikipedia.jsonl.gz", "--out", "wiki.index")
        quco("index", "build", "notes", "--out", "hosted.index")
    names = {}
    for code, shown in re.findall(PYTHON_AND_OUTPUT, PAGES[page], re.S):
        if PROXY in code:
            code = code.replace(PROXY, proxy(REPLY, kb="handbook").root)
        exec(re.sub(r"infinigram:[\w-]+", "hosted.index", local(code)), names)
        printed = capsys.readouterr().out
        if shown:
            assert_shown(shown, printed)
    if page in PYTHON:
        expression, value = PYTHON[page]
        assert eval(expression, names) == value


def public_names():
    table = PAGES["python.md"].partition("## The public names")[2]
    rows = re.findall(r"^\| `([\w.]+)` \|(.*)", table, re.M)
    listed = {f"{module}.{name}" for module, row in rows for name in re.findall(r"`([\w.]+)`", row)}
    return listed | {module for module, _ in rows}


def names_in(text):
    """What its Python imports from us, and the dotted names in it."""
    found = set(re.findall(rf"(?<![\w./\"'-]){PACKAGE}(?:\.\w+)+", text))
    for code in re.findall(r"```py(?:thon)?\n(.*?)```", text, re.S):
        imports = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom))
        ours = (node for node in imports if re.match(rf"{PACKAGE}\b", node.module))
        found |= {f"{node.module}.{alias.name}" for node in ours for alias in node.names}
    return found


def is_python(name):
    """Unlike the file quco.toml, the request's field quco.documents or a span's attribute."""
    package, part, *_ = name.split(".")
    try:
        return name not in NAMESAKES and bool(resolve_name(f"{package}.{part}"))
    except AttributeError:
        return False


def test_the_public_names_exist_and_keep_those_of_the_first_release():
    # vLLM is not installed, so its names are tried with a stand-in, in test_local_models.py.
    assert all(resolve_name(name) for name in public_names() if ".vllm" not in name)
    assert public_names() >= {
        "quco.generate.models.transformers.TransformersModel",
        "quco.generate.models.vllm.VLLMModel.load",
        "quco.jury.bounds",
        "quco.langchain.ChatQuCo",
    }


def test_whatever_the_docs_and_examples_import_or_name_is_public():
    examples = {path.name: f"```py\n{path.read_text()}```" for path in ROOT.glob("examples/*.py")}
    used = {(name, page) for page, text in (PAGES | examples).items() for name in names_in(text)}
    assert {"quco.wrap", "quco.verify.Code", "kb_adapter.Retriever"} <= {name for name, _ in used}
    public = public_names()
    assert {(name, page) for name, page in used if name not in public and is_python(name)} == set()


@pytest.mark.parametrize("page", PAGES)
def test_nothing_is_installed_by_a_name_that_no_index_has(page):
    assert not re.search(r"install ['\"]?quco(?!\S* @ )", PAGES[page])


@pytest.mark.slow
def test_a_loaded_model_is_wrapped_as_shown(local):
    from quco import QuCo
    from quco.generate.models.transformers import load_pretrained

    model, tokenizer = load_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    names = {"QuCo": partial(QuCo, max_tokens=3), "model": model, "tokenizer": tokenizer}
    exec(blocks("models.md", "py")[0], names)
    assert names["rag"].answer("Who runs the build cache?").usage.completion_tokens == 3


def test_the_example_of_settings_loads():
    Path("quco.toml").write_text(blocks("settings.md", "toml")[0])
    assert Settings.load().on_unsupported == "drop"


def test_every_code_of_a_claim_is_documented():
    table = PAGES["checking.md"].partition("## Codes")[2].partition("## Presets")[0]
    assert {code for code in Code if f"`{code}`" not in table} == {Code.NO_CLAIM}


def test_the_table_of_settings_is_made_of_their_fields():
    assert settings_table.updated(PAGES["settings.md"]) == PAGES["settings.md"]
    assert all(f"| `{name}` |" in PAGES["settings.md"] for name in Settings.model_fields)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    prose = re.sub(r"(`+).*?\1", "", PAGES[page], flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = folder / (name or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
