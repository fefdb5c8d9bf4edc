import pytest

from fakes import Script
from kb_adapter import Passage, as_retriever
from quco import QuCo, QuCoError

FACT = "Team Nord is based in Kiel."


def langchain_store():
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.vectorstores import InMemoryVectorStore

    return InMemoryVectorStore.from_texts(
        [FACT], DeterministicFakeEmbedding(size=8), [{"source": "s"}]
    )


def llama_index():
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.schema import TextNode

    nodes = [TextNode(text=FACT, metadata={"file_path": "s"})]
    return VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=8), transformations=[len])


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda query: [{"text": FACT, "url": "s"}],
        lambda: lambda query, k: (Passage(text=FACT, source="s") for _ in range(k)),
        lambda: langchain_store().as_retriever(),
        lambda: langchain_store().similarity_search_with_score,
        lambda: llama_index().as_retriever(),
    ],
    ids=["function", "function with k", "LangChain", "LangChain's method", "LlamaIndex"],
)
def test_a_retriever_plugs_in_and_is_evidence(make):
    model = Script(FACT)
    answer = QuCo(model, kb=make()).answer("Where is Team Nord based?")
    assert FACT in model.prompt(0)
    assert (answer.sentences[0].status, answer.sources[0].source) == ("supported", "s")


def test_check_asks_the_retriever_about_each_claims_subject():
    queries = []
    rag = QuCo(kb=lambda query: queries.append(query) or [FACT])
    report = rag.check(f"{FACT} That is nice. It is based in Lisbon.")
    assert [s.status for s in report.sentences] == ["supported", "unchecked", "unsupported"]
    assert queries == [FACT, "Team Nord is based in Lisbon."]


def test_check_does_not_pass_a_claim_while_the_retriever_fails():
    (claim,) = QuCo(kb=lambda query: 1 / 0).check(FACT).sentences[0].claims
    assert claim.status == "unknown"
    assert claim.reason == "the knowledge base is down: ZeroDivisionError"
    with pytest.raises(QuCoError, match="is down"):
        QuCo(kb=lambda query: 1 / 0, on_outage="refuse").check(FACT)


@pytest.mark.parametrize(
    ("given", "texts"), [(None, []), ("ab", ["ab"]), (["a", "b", "c"], ["a", "b"])]
)
def test_plain_texts(given, texts):
    assert [passage.text for passage in as_retriever(lambda query: given).search("q", 2)] == texts


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: 7, "kb must be"),
        (langchain_store, r"InMemoryVectorStore\.as_retriever\(\)"),
        (lambda: lambda query: [7], "which is no passage"),
        (lambda: lambda query: [{"body": "a"}], "without 'text': body"),
    ],
)
def test_a_mistake_is_named(make, cause):
    with pytest.raises(QuCoError, match=cause):
        as_retriever(make()).search("q", 1)
