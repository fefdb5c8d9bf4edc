"""Turns a written case into a chat app's chore on it: a title, tags or search queries.

These state no claim, although they are on the sources' subject. The same prompts also get replies
that do state one, so that no prompt alone excuses a reply.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from kb_adapter.base.words import unqualified
from quco.extract.statements import Outline, subject_asked_about
from quco.extract.wording import Wording
from quco.training.examples import Example, Label
from quco.training.windows import Lesson, Reply
from quco.training.written import WrittenCase
from quco.verify.detector.inputs import Unit
from quco_bench.detector_templates import asked_title

_FOR_A_TITLE = """Generate a concise, 3-5 word title with an emoji summarizing the chat history.
Write a title for this conversation.
Summarize the conversation in five words or fewer.
Give this chat a short name. Reply with the name only.
Create a brief heading that captures the topic of the exchange.
Name this thread.
Based on the chat history, give this conversation a name.
Provide a 5-word-or-less title for the conversation, using title case.
You are a title generator. Output only a thread title.
What would be a good title for this chat? No quotes or punctuation.
Come up with a subject line for this support ticket.
Label the user's message with a short topic.""".splitlines()
_FOR_A_LIST = {
    "tags": "Generate 1-3 broad tags for the main themes of the chat, and 1-3 specific ones.",
    "keywords": "List some keywords for this conversation.",
    "topics": "Which topics does this chat cover? Give short labels.",
    "queries": "Analyze the chat history and generate 1-3 search queries.",
}
_FRAMES = (
    "{order}\n\n{chat}",
    "{chat}\n\n{order}",
    "### Task:\n{order}\n### Output:\n{form}\n### Chat History:\n"
    "<chat_history>\n{chat}\n</chat_history>",
    "### Task:\n{order}\n### Guidelines:\n{rules}\n### Chat History:\n{chat}",
    "{order} {form}\nConversation:\n{chat}",
    "{order}",
)
_RULES = "- Keep it clear and simple, and use the chat's own language.\n" * 8
_AROUND_A_TOPIC = """{}|{}|{} Question|{} Overview|{} Explained|{} Inquiry|Understanding {}
    |{} Details|Help with {}|{} Guide|{} and Options|About {}|{} Basics|{} Clarification""".split(
    "|"
)
_BROAD = (
    "Technology Business Software Education Health Finance Legal Support DevOps General".split()
)
_NAMES = """Louis XIV,Queen Victoria,Mount Kenya,New Zealand,The Beatles,Apollo Program,Red Cross,
Marco Polo,Lake Geneva,Oracle Database,Human Resources,Blue Team,Windows Server,Ada Brook,Riga,
Northern Office,Platform Engineering,World War II,Pope Leo X,Google Drive""".replace(
    "\n", ""
).split(",")
_EMOJI = "🔧📦📄💡🔒🗓💬🚀"
_AROUND_A_QUESTION = (
    "### Task:\n{}",
    "Based on our conversation, {}",
    "{} Answer in five words or fewer.",
    "Title: a quick question\n{}",
    "Generate a title for this chat later. First: {}",
)


def chat_labels_of(case: WrittenCase, lesson: Lesson) -> Iterator[Example]:
    chance = lesson.chance
    if not (case.question and case.lines and (topics := _topics_of(case))):
        return
    chat = f"USER: {case.question}" + f"\nASSISTANT: {case.lines[0].text}" * chance.randint(0, 1)
    key, order, reply = _request(topics, case.question, chance)
    form = f'JSON format: {{ "{key}": "..." }}' if reply.startswith("{") else "Plain text."
    prompt = chance.choice(_FRAMES).format(order=order, chat=chat, form=form, rules=_RULES)
    subject = subject_asked_about(prompt, [])
    history = () if case.question in prompt else (case.question, case.lines[0].text)
    units, _ = Reply(prompt, history, Outline(subject, asked_about=subject)).after(reply)
    for unit in chance.sample([*units], min(len(units), 2)):
        yield lesson.among_others(unit, unit, Label.NO_CLAIM)
    yield from bare_names(case.question, _NAMES, lesson)
    question, title = asked_title(chance)
    yield from bare_names(question, [title], lesson)
    asking = chance.choice((prompt, chance.choice(_AROUND_A_QUESTION).format(case.question)))
    claims = list(lesson.examples(replace(case, question=asking, lines=case.lines[:1])))
    yield from chance.sample(claims, min(len(claims), chance.randint(0, 1)))


def bare_names(question: str, names: Sequence[str], lesson: Lesson) -> Iterator[Example]:
    """In reply to a plain question, even a name that makes no sense is an answer."""
    for name in lesson.chance.sample(names, min(len(names), 1)):
        unit = Unit(unqualified(name) + lesson.chance.choice(("", "", ".")), question=question)
        yield lesson.beside([*lesson.own, *lesson.near], unit, Label.WRONG | Label.UNRELATED)


def _request(topics: list[str], question: str, chance: Random) -> tuple[str, str, str]:
    """The key of its JSON, what is asked for, and the reply."""
    if chance.random() < 0.25:
        key = chance.choice([*_FOR_A_LIST])
        items = [topic.lower() for topic in topics] if key == "queries" else topics
        items += chance.sample(_BROAD, 2) if key != "queries" else []
        return key, _FOR_A_LIST[key], json.dumps({key: chance.sample(items, len(items))})
    title = chance.choice(_AROUND_A_TOPIC).strip().format(chance.choice(topics))
    if len(question.split()) <= 7 and chance.random() < 0.3:
        title = question.rstrip("?").title()
    title = title.capitalize() if chance.random() < 0.2 else title
    title = f"{chance.choice(_EMOJI)} {title}" if chance.random() < 0.3 else title
    forms = title, title, f'"{title}"', json.dumps({"title": title}, ensure_ascii=False)
    return "title", chance.choice(_FOR_A_TITLE), chance.choice(forms)


def _topics_of(case: WrittenCase) -> list[str]:
    """Its sources' headings, and its question's last telling words."""
    question = case.question
    starts = [term.start for term in Wording(question).terms][-3:]
    asked = " ".join(re.findall(r"\w*", question[start:])[0] for start in starts)
    headings = (h for one in case.sources for h in (one.title, one.section.rpartition(" > ")[2]))
    return [one.title() for one in dict.fromkeys((asked, *headings)) if 0 < len(one.split()) <= 4]
