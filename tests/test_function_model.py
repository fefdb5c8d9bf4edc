import asyncio

import pytest

from conftest import WIKI
from quco import QuCo, QuCoError
from test_loop import QUESTION, TRUE_START


def returning(prompt):
    return TRUE_START


def yielding(prompt):
    yield from TRUE_START


async def awaited(prompt):
    await asyncio.sleep(0)
    return TRUE_START


async def yielding_asynchronously(prompt):
    for character in TRUE_START:
        yield character


@pytest.mark.parametrize("function", [returning, yielding, awaited, yielding_asynchronously])
def test_any_kind_of_function_is_a_model(function):
    rag = QuCo(function, kb=WIKI)
    assert rag.answer(QUESTION).text == asyncio.run(rag.aanswer(QUESTION)).text == TRUE_START


def test_the_parameter_name_chooses_text_or_messages():
    assert QuCo(lambda prompt: prompt, kb=WIKI).answer("why?").text == "why?"
    assert QuCo(lambda messages: messages[0]["role"], kb=WIKI).answer("why?").text == "user"


@pytest.mark.parametrize("reply", [None, {"text": "hi"}, [1]])
def test_a_reply_that_is_no_text_is_refused(reply):
    with pytest.raises(QuCoError, match="not text"):
        QuCo(lambda prompt: reply, kb=WIKI).answer(QUESTION)
