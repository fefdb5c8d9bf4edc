"""Our parsers as fuzzing targets. Each may refuse its input, but must not crash or lose any of it.

A target returns whether its input got as far as what it is there to test. The tests give each some
seeded inputs. For a coverage-guided run, with `atheris` installed:

    python tests/fuzzing.py wikilinks -max_total_time=60
"""

import asyncio
import json
import math
import random
import re
import sys
import tempfile
import traceback
import zipfile
import zlib
from contextlib import asynccontextmanager, nullcontext, suppress
from copy import deepcopy
from functools import cache, wraps
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

if __name__ == "__main__":
    import atheris

with (
    atheris.instrument_imports(["quco", "kb_adapter"]) if __name__ == "__main__" else nullcontext()
):
    import proxies
    from fakes import Script
    from kb_adapter.base.errors import QuCoError
    from kb_adapter.base.problems import collecting
    from kb_adapter.cluster.names import names_in
    from kb_adapter.content.chunks import chunked
    from kb_adapter.readers import read_pages
    from kb_adapter.readers.blocks import page_from
    from kb_adapter.wiki.page import parse_page
    from quco.engine.assembly import build_engine
    from quco.evidence.documents import passages_in
    from quco.evidence.prompts import parts_of
    from quco.evidence.tool_results import passage_of
    from quco.extract import Context, RuleExtractor
    from quco.extract.json_text import JsonText
    from quco.extract.quantities import quantities_in
    from quco.extract.sentences import SentenceCutter, split_sentences
    from quco.grading.answers import answer_key
    from quco.infinigram.native.folder import MANIFEST, open_index
    from quco.infinigram.native.index import NativeIndex
    from quco.messages import ToolCall
    from quco.proxy.handler import Exchange, Handler
    from quco.proxy.rendering.marks import Marked
    from quco.proxy.rendering.tree import tree_of
    from quco.rag import QuCo
    from quco.settings import Settings
    from quco.wire.dialect import Part
    from quco.wire.http import Call, Reply, encoded
    from quco.wire.server import Habits
    from quco.wire.thinking import Thoughts

_INDEXES = [Path(__file__).parent / "formats" / name for name in ("index-1", "index-2")]
_DOCUMENTS = Path(__file__).parent / "documents"

#: Each target with its seed, and how many inputs the tests make of that.
TARGETS = {}


def seeded(seed, cases=300):
    def register(target):
        TARGETS[target] = seed.encode(), cases
        return target

    return register


def by_chance(cases):
    """For input that mangled bytes would never get into: the data only seeds the target's edits."""
    return lambda target: seeded("any seed will do", cases)(
        wraps(target)(lambda data: target(random.Random(data)))
    )


def _text(data):
    return data.decode(errors="replace")


def _claims_in(report):
    assert all(report.text[s.start : s.end] == s.text for s in report.sentences)
    claims = [claim for sentence in report.sentences for claim in sentence.claims]
    assert "failed" not in {claim.code for claim in claims}
    return claims


@seeded(
    'Dr. Ada (born 1901) is older than Bob. She has "3.5 km!"\n```\na.\n```\nBob met Cy.\n| A |'
)
def sentences(data):
    text = _text(data)
    cutter, pieces = SentenceCutter(), list(split_sentences(text))
    streamed = [piece for n in range(0, len(text), 3) for piece in cutter.feed(text[n : n + 3])]
    assert streamed + cutter.finish() == pieces
    assert "".join(map(str, pieces)) == text
    assert all(name in text for name in names_in(text))
    answer_key(text, text[:20])
    claims = [RuleExtractor().claims(piece.text, Context(topics=("Ada",))) for piece in pieces]
    return any(claims)


@seeded(
    "From -$1,200.50k/mo to 3 1/2 h, 1½ GB or 10^-3 m² at 9:30 pm on 1/2/2020, 3 May 2021, in "
    "v1.2.x-rc1; about two hundred and five °F, 6 to 9 % per day, 2⁸ B, half an hour, 1.000,5 €",
    1000,
)
def quantities(data):
    text = _text(data)
    found = quantities_in(text, decimal_comma=len(data) % 2)
    assert all(one.end <= other.start for one, other in pairwise(found))
    for one in found:
        assert (text[one.start : one.end], bool(one.sort)) == (one.text, True)
        assert all(map(math.isfinite, one.numbers))
        assert one.is_borne_out_by(one)
    return len({one.kind for one in found}) == 4


_MARKDOWN = (
    "# A\n- **B:** It isn't $1,2.5k/mo [1], v1.2 or 3 1/2 h at 9:30 pm, 1/2/2020.\n"
    "| A | `b` |\n|-|-|\n| C | -5 °F |\n```sh\nA_B=1 a b --c ~/d/e.f\n```\nA and B, respectively"
)


@seeded(_MARKDOWN, 100)
def verdicts(data):
    """The text is its own answer, question and document."""
    text = _text(data)
    half = text[: len(text) // 2]
    report = QuCo().check(text, half, documents=[half, json.dumps({half[:9]: [text, None]})])
    return any(claim.snippet for claim in _claims_in(report))


_SERVICES = [
    {"title": "Ada", "text": "Ada was founded in 1901. Ada costs $5 a month. Ada has 3 ports."},
    {"title": "Bob", "text": "Bob was founded in 1950. Bob costs $9 a month. Bob has 7 ports."},
]


@seeded("Bob is older than Ada. Bob is cheaper than Ada.\n- Ada has more ports than Bob.", 60)
def orders(data):
    """However it is spelled, what is turned round is then borne out."""
    question = "Which was founded first, Ada or Bob?"
    answer = QuCo(Script(_text(data)), max_repairs=9).answer(question, documents=_SERVICES)
    turned = sum(claim.code == "wrong_order" for s in answer.rejected for claim in s.claims)
    checked = QuCo().check(answer.text, question, documents=_SERVICES)
    assert sum(claim.code == "right_order" for claim in _claims_in(checked)) >= turned
    return bool(turned)


@seeded(
    "## Ada\n1. **Ports:** It has 4 ports. It costs $5 a month.\n2. *Bob is in Oslo.*\n   - Hi!\n\n"
    "| A | Ports |\n|-|-|\n| Bob | 8 |\n\n```sh\nada --x\n```\nBob costs $2 a month.",
    60,
)
def repairs(data):
    """Statements are read from a draft's layout, which is then mended, hedged or thinned out."""
    rag = QuCo(Script(_text(data), ""), on_unsupported=("hedge", "drop")[len(data) % 2])
    answer = rag.answer("Tell me about Ada and Bob.", documents=_SERVICES)
    is_doubted = any(sentence.status == "unsupported" for sentence in answer.sentences)
    return bool(_claims_in(answer) and (is_doubted or answer.dropped))


@seeded(
    '{"name": "Ada Lee", "facts": ["She was born in 1901. \\"Hi\\u00e9\\ud83d\\ude00!\\"\\n- A", '
    '{"homeTown": "It lies by the sea, far in the north. Few people have ever been there."}], '
    '"type": "person of some kind or other"} That is all that I know of her, for now.',
    1000,
)
def json_text(data):
    text = _text(data)
    reply = JsonText.within(text, is_asked_for=True)
    placed = list(reply.placed()) if reply else []
    assert all(end <= start for (*_, end), (_, start, _) in pairwise(placed))
    for piece, start, end in placed:
        said = text[start:end]
        if reply.start < start < reply.end:
            said = re.sub("[\ud800-\udfff]", "?", json.loads(f'"{said}"', strict=False))
        assert said.replace("\ufffd", "?") == piece.text.replace("\ufffd", "?")
    return bool(placed)


@seeded(
    '{"plan": "The Crew plan of old"}\t{"query": "The Crew plan of old", "name": "Crew \\ud83d", '
    '"limits": [{"upload_size": "200 MB for each of the files"}, 1.5], "note": "Ask us for more, '
    'and we will see what can be done about it. Most limits can be raised within a day or two."}'
)
def tool_results(data):
    arguments, _, result = _text(data).partition("\t")
    passages, is_record = passages_in(passage_of(result, ToolCall("1", "getLimit", arguments)))
    for passage in passages:
        passage.titled_text.encode()  # a lone surrogate would fail the reply that cites it
    return is_record and bool(passages)


@seeded(
    "Use the context below.\n<examples>A is 1.</examples>\n<documents><document n=1><source>A"
    "</source>A file may be 2 MB.</document></documents>\nContext:\nB has nine of them.\n\n"
    "Question: How big is it?\nAnswer:"
)
def prompts(data):
    text = _text(data)
    parts = parts_of(text, is_users=len(data) % 2, is_announced=len(data) % 3 == 0)
    assert all(document.text.strip() for document in parts.documents)
    assert sum(len(document.text) for document in parts.documents) <= len(text)
    return bool(parts.documents)


@seeded("Okay, the user asks about a tag. It is in Oslo, I think.\n</think>\n\nOslo has </think>.")
def thinking(data):
    """However a reply is cut into chunks, the same is reasoning, and the rest is its answer."""
    text = _text(data)

    def read(size):
        thoughts = Thoughts(Habits(opens_in_thought=True), "", is_streamed=True)
        chunks = (Part(text[start : start + size]) for start in range(0, len(text), size))
        parts = [part for chunk in chunks for part in thoughts.sorted_out(chunk)]
        parts += thoughts.ended("stop")
        return "".join(part.thought for part in parts), "".join(part.text for part in parts)

    thought, answer = read(len(text) + 1)
    assert read(1) == read(5) == (thought, answer)
    assert text.startswith(thought)
    assert answer in (text, text[len(thought) :].removeprefix("</think>").lstrip())
    return bool(thought)


@seeded(
    "# É\n1. [x] **A. B** `c`&amp;[^1]\n> ![d](e) <br>\n\n|f|g|\n|-|-:|\n|h|i|j|\n\n"
    "```\n\tk\n```\n---\n<p>\n\n[l]: http://m\n[^1]: N."
)
def markdown(data):
    """Each sentence is flagged, and follows a draft of itself."""
    text, marks, end = _text(data), [], 0
    for piece in split_sentences(text):
        start, after, end = end + len(piece.before), end, end + len(str(piece))
        place = {"start": start, "end": start + len(piece.text), "text": piece.text, "after": after}
        marks += [place | {"kind": kind} for kind in ("rejected", "unsupported") if piece.text]
    shown = json.dumps(tree_of(Marked(text=text, marks=marks)))
    assert all(f'"data-mark": "{number}"' in shown for number in range(len(marks)))
    return bool(marks)


def _page(data):
    with collecting():
        page = chunked(parse_page(_text(data), Path("Page.md")))
    page.parts()
    lines = len(data.splitlines()) + 1
    assert all(1 <= section.line <= section.end_line <= lines for section in page.sections)
    return page


@seeded("---\naliases: a\nrelated: '[[B]]'\n---\n# A\n[[B#c|d]] ![[e]] `[[f]]` [g](h.md) ^i")
def wikilinks(data):
    page = _page(data)
    return any(section.links for section in page.sections)


@seeded(
    "---\ntitle: &t A\naliases: [*t, b]\nconfidence: 0.5\nlast_confirmed: 2020-01-02\n"
    "owner: {name: C, teams: [d, e]}\ndescription: |\n  F [[g]]\n---\nText"
)
def front_matter(data):
    as_toml = data.replace(b"---", b"+++").replace(b": ", b' = "').replace(b"\n", b'"\n')
    _page(as_toml.replace(b'+"', b"+"))
    _page(data.replace(b"---\n", b"").replace(b": ", b":: "))
    return len(_page(data).fields) > 3


@seeded(
    "import A from 'a'\n\n:::tip[B]\nC {/* d */} %%e%%\n:::\n!!! note \"F\"\n    G\n"
    '=== "H"\n    I\n> [!info] J\n<Tabs><Tab title="K">L</Tab></Tabs>\n<!-- m -->{{< n o="p" >}}'
    "\n{% hint %}Q{% endhint %}\n<table><tr><td>R</td></tr></table>\n\n- s:: t\n\n"
    "```u\n<!--\n```\nV"
)
def dialects(data):
    return any("V" in section.text for section in _page(data).sections)


@seeded('Notes\n\nA\tB\tC\n\tt\t\n"a\nb"\t5\t"c ""d"""\n\n"e\t\t1,2;3\nf"\t6\t\n')
def tables(data):
    with tempfile.TemporaryDirectory() as folder, collecting(), suppress(QuCoError):
        Path(folder, "a.csv").write_bytes(data)
        parts = [chunked(page).parts() for page in read_pages(Path(folder, "a.csv"))]
        return any(parts)
    return False


def _is_read(kind, write):
    """In this process, as the readers' own would take any crash for a damaged file."""
    with tempfile.TemporaryDirectory() as folder, collecting(), suppress(QuCoError):
        write(path := Path(folder, f"a.{kind}"))
        page = page_from(import_module(f"kb_adapter.readers.{kind}").read(path), path)
        return bool(chunked(page).parts())
    return False


@seeded(
    "<style>.a{display:none}</style><title>A</title><main><h2>B<a href=#b>¶</a></h2><p class=a>C"
    "<ol start=2><li>D<sup>2</sup></ol><table><tr><th colspan=2>E<tr><td rowspan=2>F<td>1</table>"
    "<dl><dt>G<dd>H</dl><pre>I</pre><img alt=J><p style='font-size:0'>K",
    100,
)
def html(data):
    return _is_read("html", lambda path: path.write_bytes(data))


@seeded(
    "A\n=\n\n:b: c\n\n- :ref:`d <e>` |f|\n\n.. note:: G\n\n== ==\nH  I\n== ==\nJ  1\n== ==\n\n"
    "-k  L\n\n.. code-block:: m\n\n   n\n\nO\n  P\n",
    60,
)
def rst(data):
    return _is_read("rst", lambda path: path.write_bytes(data))


@by_chance(30)
def office(chance):
    """Some elements are taken out of a file's text, or get an odd attribute."""
    from lxml import etree

    kind = chance.choice(["docx", "pptx", "xlsx"])

    def write(path):
        with zipfile.ZipFile(_DOCUMENTS / "libreoffice" / f"facts.{kind}") as saved:
            parts = {name: saved.read(name) for name in saved.namelist()}
        names = filter(re.compile(r".*/(document|slide\d|sheet\d|sharedStrings).xml$").match, parts)
        roots = {name: etree.fromstring(parts[name]) for name in names}
        elements = [element for root in roots.values() for element in root.iterdescendants()]
        for element in chance.sample(elements, 5):
            if element.attrib and chance.random() < 0.5:
                element.set(chance.choice(element.keys()), chance.choice(["0", "-1", "99", ""]))
            else:
                element.getparent().remove(element)
        with zipfile.ZipFile(path, "w") as changed:
            for name, content in parts.items():
                changed.writestr(name, etree.tostring(roots[name]) if name in roots else content)

    try:
        return _is_read(kind, write)
    except Exception as error:  # its library may refuse it
        assert "kb_adapter" not in traceback.extract_tb(error.__traceback__)[-1].filename
        return False


@by_chance(60)
def pdf(chance):
    """Words are strewn over the lines and columns of two pages."""
    from reportlab.pdfgen.canvas import Canvas

    texts = "1", "Name", "Port", "Ada is a long-", "• 2.5", "word of hers.", "-", " "

    def write(path):
        canvas = Canvas(str(path))
        for _ in range(2):
            for _ in range(chance.randrange(30)):
                canvas.setFont("Helvetica", chance.choice([10, 10, 10, 18, 5]))
                place = 70 * chance.randrange(5), 830 - 6 * chance.randrange(24)
                canvas.drawString(*place, chance.choice(texts))
            canvas.showPage()
        canvas.save()

    return _is_read("pdf", write)


async def _in_pieces(data, size):
    for start in range(0, len(data), size):
        yield data[start : start + size]


@seeded(
    'data: {"b": 1}\n\n: beat\r\n\r\nevent: a\ndata: {"a":\ndata: "é"}\n\nid: 1\nretry: 5\n\n'
    "data: [DONE]\n\n"
)
def events(data):
    async def read(size):
        found = []
        with suppress(QuCoError):
            async for event in Reply(200, {}, _in_pieces(data, size)).events():
                found.append(json.dumps(event))
        return found

    whole = asyncio.run(read(len(data) + 1))
    assert asyncio.run(read(1)) == whole
    return bool(whole)


def _events_of(reply):
    frames = []
    reply(SimpleNamespace(stream=frames.extend))
    return [json.loads(frame.partition(b"data: ")[2]) for frame in frames]


_SAID, _ASKED = "Ada has 4 ports.", {"role": "user", "content": [{"type": "text", "text": "Ada?"}]}
_CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
_DOCUMENT = {"type": "document", "title": "A", "source": {"type": "text", "data": "A has 1."}}
_RESULT = {"type": "tool_result", "tool_use_id": "1", "content": [_DOCUMENT]}
_USE = {"type": "tool_use", "id": "1", "name": "f", "input": {}}
# For each route, a request and the events of its reply.
_EXCHANGES = {
    "/chat/completions": (
        {
            "messages": [
                _ASKED,
                {"role": "assistant", "tool_calls": [_CALL]},
                {"role": "tool", "tool_call_id": "1", "content": "3"},
            ],
            "max_tokens": 99,
            "temperature": 0,
            "stream_options": {"include_usage": True},
            "response_format": {"type": "text"},
        },
        [
            {"id": "c", "choices": [{"delta": {"reasoning_content": "Hm."}}]},
            *_events_of(proxies.calling(_SAID)),
            {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 9}},
        ],
    ),
    "/completions": ({"prompt": ["Ada?"], "n": 1}, _events_of(proxies.completion(_SAID))),
    "/responses": (
        {
            "instructions": "Be brief.",
            "input": [
                _ASKED,
                {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "1", "output": "3"},
            ],
            "tools": [{"type": "function"}],
            "text": {"format": {"type": "text"}},
        },
        _events_of(proxies.response(_SAID, thought="Hm.", call="f")),
    ),
    "/messages": (
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [
                _ASKED,
                {"role": "assistant", "content": [_USE]},
                {"role": "user", "content": [_RESULT, _DOCUMENT]},
            ],
            "max_tokens": 99,
            "thinking": {"budget_tokens": 9},
        },
        _events_of(proxies.message(_SAID, thought="Hm.", call="f")),
    ),
}
_ODD_VALUES = None, True, -1, 1.5, 10**400, "", "x", "\ud800", [], [None], ["x"], [{}], {}, {"x": 1}


def _places_in(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        yield from _places_in(value) if isinstance(value, dict | list) else ()


def _edited(tree, chance):
    """A value or two are taken out, or give way to odd ones."""
    tree = json.loads(json.dumps(tree))
    places = list(_places_in(tree))
    for holder, key in chance.sample(places, chance.randint(1, 2)):
        holder[key] = deepcopy(chance.choice(_ODD_VALUES))
        if isinstance(holder, dict) and chance.random() < 0.15:
            del holder[key]
    return tree


@cache
def _handler():
    settings = Settings(continuation="instruct")
    return Handler(build_engine(settings, None), settings)


def _is_checked(route, body, events, is_streamed):
    """Whatever either side sends, the client gets a reply or an error, in valid JSON."""
    body = body | {"stream": is_streamed, "store": False, "quco": {"documents": _SERVICES}}
    frames = b"".join(map(proxies.frame, events))

    @asynccontextmanager
    async def send(call):
        yield Reply(200, {"content-type": "text/event-stream"}, _in_pieces(frames, 9999))

    async def exchanged():
        call = Call("POST", route, {}, encoded(body))
        return [step async for step in _handler().steps(Exchange(call, send))]

    head, *pieces = asyncio.run(exchanged())
    reply = b"".join(pieces)
    for event in re.findall(rb"^(?:data: )?(\{.*)", reply, re.M):
        json.loads(event)
    return head.status == 200 and b'"checked":true' in reply


@by_chance(100)
def requests(chance):
    route, (body, events) = chance.choice([*_EXCHANGES.items()])
    return _is_checked(route, _edited(body, chance), events, chance.random() < 0.5)


@by_chance(100)
def replies(chance):
    route, (body, events) = chance.choice([*_EXCHANGES.items()])
    return _is_checked(route, body, _edited(events, chance), chance.random() < 0.5)


@by_chance(300)
def index(chance):
    """Some bytes are changed in the shard, whose checksum is then made to fit."""
    sample = chance.choice(_INDEXES)
    manifest = json.loads((sample / MANIFEST).read_text())
    (entry,) = manifest["shards"]
    shard = bytearray((sample / entry["file"]).read_bytes())
    for _ in range(chance.randint(1, 3)):
        shard[chance.randrange(len(shard))] = chance.randrange(256)
    entry["crc32"] = zlib.crc32(shard)
    with tempfile.TemporaryDirectory() as folder, suppress(QuCoError):
        Path(folder, entry["file"]).write_bytes(shard)
        Path(folder, MANIFEST).write_text(json.dumps(manifest))
        opened = open_index(Path(folder), verify=True)
        for corpus in (opened, NativeIndex(opened.shards)):  # in C, if it is compiled, and in NumPy
            for phrase in ("team kestrel", "is", "on port 7443", "absent", "w0 w1", "w0 Née"):
                corpus.count(phrase)
                corpus.cooccur(phrase, ["Tromsø", "Née"])
                corpus.matches(phrase)
        return True
    return False


if __name__ == "__main__":
    target = {target.__name__: target for target in TARGETS}[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as seeds:
        Path(seeds, "seed").write_bytes(TARGETS[target][0])
        atheris.Setup([*sys.argv, seeds], target)
        atheris.Fuzz()
