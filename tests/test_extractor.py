import pytest
from hypothesis import given
from hypothesis import strategies as st

from quco.extract import Context, RuleExtractor, Triple
from quco.extract.names import KnownNames

extractor = RuleExtractor(
    KnownNames({"build cache", "charge it to me", "move", "move 1970 film", "time"})
)


def pairs(sentence, context=None):
    claims = extractor.claims(sentence, context or Context())
    return [(claim.head, claim.tail) for claim in claims if not claim.negated]


@pytest.mark.parametrize(
    ("question", "entities"),
    [
        ("Where was Ludwig van Beethoven's father born?", ["Ludwig van Beethoven"]),
        ("Are Bern and St. Gallen in the same country?", ["Bern", "St. Gallen"]),
        ("Who directed Charge It to Me and Move (1970 film)?", ["Charge It to Me", "Move"]),
        ("who runs the build cache?", ["build cache"]),
        ("who services the coffee machine?", ["coffee machine"]),
        ("At what time does BuildKit start?", ["BuildKit"]),
        ("Why is that?", []),
    ],
)
def test_entities(question, entities):
    assert extractor.entities(question) == entities


def test_only_a_follow_up_takes_entities_from_the_history():
    history = ["Who wrote Middlemarch?", "It was George Eliot."]
    assert extractor.entities("When did she die?", history) == ["George Eliot", "Middlemarch"]
    assert extractor.entities("When did Verdi write his Requiem?", history) == ["Verdi", "Requiem"]
    assert extractor.entities("Where is the firm that bought Aixam?", history) == ["Aixam"]


def test_the_relation_is_the_words_between():
    assert extractor.claims("Ada was born on 10 December 1815 in London.", Context()) == [
        Triple("Ada", "born on", "10 December 1815"),
        Triple("Ada", "born in", "London"),
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The **build cache** listens on port 7443.", [("build cache", "7443")]),
        ("- `redis` needs v2.1.", [("redis", "v2.1")]),
        ("The director of the film Jaws is Steven Spielberg.", [("Jaws", "Steven Spielberg")]),
        ("Ada's father was Lord Byron.", [("Ada", "Lord Byron")]),
        ("Born in Ulm, Einstein moved to Bern.", [("Einstein", "Ulm"), ("Einstein", "Bern")]),
        ("According to Britannica, Verdi died in Milan.", [("Verdi", "Milan")]),
        ("The document states that Verdi died in Milan.", [("Verdi", "Milan")]),
        ("Verdi wrote Aida and Otello.", [("Verdi", "Aida"), ("Verdi", "Otello")]),
        ("Verdi wrote Aida and Bizet wrote Carmen.", [("Verdi", "Aida"), ("Bizet", "Carmen")]),
        ("Aida is by Verdi, who died in Milan.", [("Aida", "Verdi"), ("Verdi", "Milan")]),
        ("Verdi died in Milan, not in Rome.", [("Verdi", "Milan")]),
        ("The composer of Aida, Verdi, died in 1901.", [("Aida", "Verdi"), ("Verdi", "1901")]),
    ],
)
def test_claims(sentence, expected):
    assert pairs(sentence) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "Was Verdi born in Rome?",
        "Verdi was not born in Rome.",
        "I don't know whether Verdi lived in Rome.",
        "So Verdi lived longer than Bizet.",
        "Thanks, that is a good question!",
        "## Verdi in Rome",
        "So the answer is Verdi.",
        "So the answer is yes.",
    ],
)
def test_sentences_without_a_claim(sentence):
    assert pairs(sentence, Context("Who is older, Verdi or Bizet?", ("Verdi", "Bizet"))) == []


@pytest.mark.parametrize(
    ("sentence", "head"),
    [
        ("He died in 1901.", "Verdi"),
        ("It premiered in 1871.", "Aida"),
        ("The opera premiered in 1871.", "Aida"),
        ("The composer of Aida died in 1901.", "Verdi"),
    ],
)
def test_a_subject_may_refer_back(sentence, head):
    ((found, _),) = pairs(sentence, Context(earlier=(Triple("Aida", "composed by", "Verdi"),)))
    assert found == head


WORDS = "Ada the of 's is born and who , ( ) . : not 3 May 1900 ` * _ he by answer: build cache ß ²"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=14).map(" ".join))
def test_any_text_can_be_read(text):
    context = Context(text, tuple(extractor.entities(text, [text])))
    assert all(claim.head and claim.tail for claim in extractor.claims(text, context))
