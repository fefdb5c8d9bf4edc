import json

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conftest import WIKI
from fakes import Script
from proxies import calling, response, text_in
from quco import QuCo

pytestmark = pytest.mark.usefixtures("no_crash")

ASKED = "Where is Team Kestrel based?"
TRUE, FALSE = (f"Team Kestrel is based in {city}." for city in ("Tromsø", "Lisbon"))
INVENTED = "Team Kestrel keeps a pet tortoise called Bruno."
HEDGE = "(I found no evidence for this.)"


def held_to(**properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def answered(*replies, form=None, question=ASKED, **options):
    texts = (one if isinstance(one, str) else json.dumps(one) for one in replies)
    rag = QuCo(Script(*texts), kb=WIKI, **options)
    answer = rag.answer(question, fields={"response_format": form} if form else None)
    assert all(answer.text[s.start : s.end] == s.text for s in answer.sentences)
    if form and "json_schema" in form:
        jsonschema_rs.validate(form["json_schema"]["schema"], json.loads(answer.text))
    return answer


@pytest.mark.parametrize(
    "shape",
    [
        lambda city: {"answer": f"Team Kestrel is based in {city}.", "n": 1},
        lambda city: {"city": city},
        lambda city: {"answer": city},
        lambda city: {"teams": [{"name": "Team Kestrel", "basedIn": city}]},
        lambda city: [f"Hello! Team Kestrel is based in {city}."],
    ],
)
def test_a_string_value_is_checked_and_repaired(shape):
    assert not answered(shape("Tromsø")).rejected
    answer = answered(shape("Lisbon"), shape("Tromsø"))
    assert (json.loads(answer.text), len(answer.rejected), answer.is_json) == (
        shape("Tromsø"),
        1,
        True,
    )


def test_only_the_faulty_value_is_taken_from_a_rewrite_and_all_else_keeps_its_spelling():
    draft = f'{{ "n" : 1.50,\n  "a": "Hi\\u0021", "answer": "{FALSE}" }}\n'
    answer = answered(draft, {"n": 2, "a": "Other.", "answer": TRUE})
    assert answer.text == draft.replace("Lisbon", "Tromsø")


@pytest.mark.parametrize("rewrite", ["Sorry!", '{"answer": "Team', '{"other": 1}'])
def test_a_rewrite_that_is_not_the_same_json_leaves_the_draft_hedged(rewrite):
    (value,) = json.loads(answered({"answer": FALSE}, rewrite).text).values()
    assert value == f"{FALSE} (I found no evidence for this.) [Team Kestrel: “{TRUE}”]"


@pytest.mark.parametrize(
    ("treatment", "rules", "value", "expected"),
    [
        ("hedge", {}, INVENTED, f"{INVENTED} {HEDGE}"),
        ("hedge", {"maxLength": 50}, INVENTED, INVENTED),
        ("hedge", {"pattern": "Bruno\\.$"}, INVENTED, INVENTED),
        ("drop", {}, f"{INVENTED} {TRUE}", TRUE),
        ("drop", {"type": "string"}, INVENTED, ""),
        ("drop", {"type": ["string", "null"], "minLength": 1}, INVENTED, None),
        (
            "drop",
            {"type": "string", "minLength": 1},
            INVENTED,
            "I could not find an answer to this in the sources.",
        ),
        ("drop", {"type": "array"}, [INVENTED, TRUE, INVENTED, INVENTED], [TRUE]),
        ("drop", {"type": "array"}, [INVENTED, INVENTED], []),
        ("drop", {"type": "array", "minItems": 2}, [TRUE, INVENTED], [TRUE, ""]),
    ],
)
def test_a_hedge_or_a_drop_keeps_to_the_schema(treatment, rules, value, expected):
    answer = answered({"v": value}, form=held_to(v=rules), on_unsupported=treatment, max_repairs=0)
    assert json.loads(answer.text) == {"v": expected}


def test_a_repair_that_the_schema_forbids_is_not_made():
    answer = answered(
        {"answer": FALSE}, {"answer": TRUE}, form=held_to(answer={"pattern": "^[ -~]*$"})
    )
    assert (json.loads(answer.text)["answer"], answer.sentences[0].status) == (FALSE, "unsupported")


def test_a_choice_among_labels_is_not_held_against_the_sources():
    form = held_to(mood={"$ref": "#/$defs/mood"}, answer={})
    form["json_schema"]["schema"]["$defs"] = {"mood": {"enum": ["Jubilant", "Glum"]}}
    answer = answered({"mood": "Jubilant", "answer": TRUE}, form=form, on_unsupported="drop")
    assert [s.status for s in answer.sentences if s.text] == ["supported"]


def test_a_schema_is_never_fetched(serve):
    server = serve("")
    form = {"type": "json_schema", "schema": {"$ref": f"{server.url}/schema.json"}}
    answer = answered({"v": INVENTED}, form=form, on_unsupported="hedge", max_repairs=0)
    assert (json.loads(answer.text), server.paths) == ({"v": INVENTED}, [])


@pytest.mark.parametrize(
    "around", ["```json\n{}\n```", "I looked.\n\n```json\n{}\n```\n\nBye!", "Here:\n{}"]
)
def test_json_that_only_the_prompt_asks_for(around):
    wrong, right = (
        around.format(json.dumps({"answer": one}, ensure_ascii=False)) for one in (FALSE, TRUE)
    )
    answer = answered(wrong, right, question=f"{ASKED} Reply in JSON.")
    assert answer.text == right
    report = QuCo(kb=WIKI).check(right, f"{ASKED} Reply in JSON.")
    assert list(report.sentences) == [sentence for sentence in answer.sentences if sentence.text]


def test_an_example_in_json_is_code_and_a_bracket_is_prose():
    example = f'Put this into `package.json`:\n\n```json\n{{"description": "{FALSE}"}}\n```'
    for question in ("Show me a package.json.", "How do I get Kestrel's output as JSON?"):
        assert not answered(example, question=question, max_repairs=0).is_json
    assert answered(f"[1] {FALSE}", TRUE).is_json is False


@pytest.mark.parametrize(
    "shape",
    [
        lambda size: [{"plan": "Solo", "upload_limit": size}],
        lambda size: {"Solo": {"upload_limit": size}},
        lambda size: {"upload_limit": size},
    ],
)
def test_a_value_belongs_to_its_record(shape):
    limits = ["The upload limit of Crew is 200 MB. The upload limit of Solo is 50 MB."]
    texts = (json.dumps(shape(size)) for size in ("50 MB", "200 MB"))
    reports = (QuCo().check(text, "What may Solo upload?", documents=limits) for text in texts)
    assert [report.sentences[-1].status for report in reports] == ["supported", "unsupported"]


@pytest.mark.parametrize("text", [f'{{"v": "{INVENTED} It', f'"{INVENTED}"'])
@pytest.mark.parametrize("treatment", ["hedge", "drop"])
def test_json_that_is_cut_or_no_object_is_left_as_it_is(text, treatment):
    assert answered(text, form={"type": "json_object"}, on_unsupported=treatment).text == text


def test_no_remark_on_confidence_follows_json():
    assert json.loads(answered({"answer": TRUE}, abstain_below=1).text) == {"answer": TRUE}


def test_the_proxy_asks_for_the_whole_json_again(proxy):
    replies = [json.dumps({"answer": one}) for one in (FALSE, TRUE)]
    running, form = proxy(*replies), held_to(answer={"type": "string"})
    asked = [{"role": "user", "content": ASKED}]
    assert json.loads(text_in(running.chunks(messages=asked, response_format=form))) == {
        "answer": TRUE
    }
    assert [(b["response_format"], len(b["messages"])) for b in running.upstream.bodies] == [
        (form, 1)
    ] * 2
    client, text = proxy(*map(response, replies)).client, {"format": {"type": "json_object"}}
    assert json.loads(client.responses.create(model="m", input=ASKED, text=text).output_text) == {
        "answer": TRUE
    }


VALUES = st.recursive(
    st.sampled_from([TRUE, FALSE, INVENTED, f"{TRUE}\n{INVENTED} 🙂", "", " ", '"\\', 1.5, None])
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "name", "é"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=40)
@given(
    VALUES, st.sampled_from(["flag", "hedge", "drop"]), st.booleans(), st.sampled_from([None, 2])
)
def test_any_json_stays_json(value, treatment, as_ascii, indent):
    text = json.dumps({"v": value}, ensure_ascii=as_ascii, indent=indent)
    rag = QuCo(Script(text), on_unsupported=treatment, max_repairs=0)
    answer = rag.answer(ASKED, documents=[TRUE])
    assert json.loads(answer.text).keys() == {"v"}
    assert all(answer.text[s.start : s.end] == s.text for s in answer.sentences)
    assert treatment != "flag" or answer.text == text


def test_a_number_is_checked_and_repaired_but_the_models_own_are_not():
    reply = '{"team": "Team Marlin", "founded": 2014, "id": 3, "confidence": 0.9}'
    (*_, wrong) = QuCo(kb=WIKI).check(reply, "When was Team Marlin founded?").sentences
    assert (reply[wrong.start : wrong.end], wrong.status) == ("2014", "unsupported")
    right = reply.replace("2014", "2021")
    assert QuCo(Script(reply, right), kb=WIKI).answer("When was Team Marlin founded?").text == right


@pytest.mark.parametrize(("fate", "value"), [("hedge", 2014), ("drop", None)])
def test_a_wrong_number_never_becomes_a_string(fate, value):
    reply = '{"team": "Team Marlin", "founded": 2014}'
    model = Script(reply, reply.replace("2014", '"I could not find it."'))
    answer = QuCo(model, kb=WIKI, on_unsupported=fate).answer("When was Team Marlin founded?")
    assert json.loads(answer.text) == {"team": "Team Marlin", "founded": value}


def test_a_tool_call_with_the_repaired_value_is_taken_from_the_rewrite(proxy):
    def reply(city):
        text = json.dumps({"answer": f"Team Kestrel is based in {city}."}, ensure_ascii=False)
        return calling(text, "book", f'{{"to": "{city}"}}')

    message = proxy(reply("Lisbon"), reply("Tromsø")).chat().choices[0].message
    assert json.loads(message.content) == {"answer": "Team Kestrel is based in Tromsø."}
    assert [call.function.arguments for call in message.tool_calls] == ['{"to": "Tromsø"}']
