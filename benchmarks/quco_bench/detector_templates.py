"""Cases made from templates, on what people seldom write out: rows, ticks and bare names.

Each wrong sentence has only words and values of its source, so that none but their places tell.
"""

from collections.abc import Iterator
from random import Random

from kb_adapter import Passage
from quco.training.examples import Label
from quco.training.written import Line, WrittenCase

_NAMES = """Alder Birch Cedar Dunlin Egret Fulmar Garnet Heron Indigo Juniper Kiln Larch Marten
    Nimbus Onyx Plover Quartz Rowan Sable Teal Umber Vesper Willow Yarrow Zephyr Basic Plus Pro
    Premium Starter Enterprise Silver Platinum AX-200 B17 KT-45 R9 M-880""".split()
_KEYS = "Plan|Product|Model|Name|Site|Team|Service|Item|Tier|Unit|Code|Project".split("|")
_PEOPLE = """Ada Brook,Bo Lindgren,Cleo Marsh,Dev Anand,Eva Kruse,Finn O'Dell,Gil Moreau,Hana Sato,
Ivo Petrov,Jo Whitaker,Kai Mensah,Lia Rossi""".replace("\n", "").split(",")
_PLACES = "Bern Cork Delft Essen Ghent Leeds Malmö Nantes Oslo Pisa Quito Riga Perth Osaka".split()
# A column's name, its values, and ways to say that {k} has the value {v}.
_COLUMNS = """Price|${n}|{k} costs {v};{k} is priced at {v}
Fee|€{n}|{k} carries a fee of {v};You pay a fee of {v} for {k}
Revenue|${n} thousand|{k} brought in {v};{k} had a revenue of {v}
Budget|${n},000|{k} has a budget of {v};{v} is budgeted for {k}
Profit|{s}${n}|{k} made a profit of {v}
Change|{s}{m}%|{k} changed by {v}
Discount|{m}%|{k} is discounted by {v};{k} has a {v} discount
Seats|{m}|{k} includes {v} seats;{k} comes with {v} seats
Orders|{n}|{k} had {v} orders;There were {v} orders for {k}
Headcount|{n}|{k} employs {v} people
Storage|{n} GB|{k} offers {v} of storage;{k} can store {v}
Weight|{m} kg|{k} weighs {v}
Lead time|{m} days|{k} is delivered in {v};{k} takes {v} to arrive
Warranty|{m} months|{k} is under warranty for {v}
Response time|{m}:00 ({m} hours)|{k} gets a response within {v}
Start|{d} {y}|{k} starts in {v}
Owner|{p}|{k} is owned by {v};{v} owns {k}
Approver|{p}|{v} approves {k}
Location|{c}|{k} is in {v};{k} is based in {v}
Supplier city|{c}|{k} is supplied from {v}""".splitlines()
_PERIODS = "2022 2023 2024|2025 2026|2019 2020|Q1 Q2 Q3|March April May|Europe Asia".split("|")
_FEATURES = """phone support,data export,a custom domain,offline mode,two-factor login,backups,
a parking space,free returns,dental care,theft,travel abroad,accidental damage,API access,
breakfast,a dedicated manager,encryption,wheelchair access""".replace("\n", "").split(",")
_HAS = "has|includes|offers|comes with|covers|supports".split("|")
_LACKS = "does not have|does not include|lacks|doesn't offer|does not cover".split("|")
_TASKS = """Migrate|the database|migrated,Sign|the contract|signed,Order|the laptops|ordered,
Test|the backups|tested,Renew|the certificate|renewed,Approve|the budget|approved,
Update|the handbook|updated,Book|the venue|booked""".replace("\n", "").split(",")
_TITLES = {
    "job title": """Chief Executive Officer,Chief Technology Officer,Head of Marketing,Data Analyst,
        Vice President of Finance,Customer Success Manager,Principal Engineer,Product Designer,
        Director of Operations,Security Lead,Payroll Specialist,Senior Account Manager""",
    "talk": """Scaling the Build Farm,Lessons From an Outage,Onboarding Basics,Pricing Overview,
        Understanding Our Cloud Costs,Remote Work Guide,Security Explained,A Year of Support""",
    "course": """Data Protection Basics,Leading Small Teams,Advanced Negotiation,Fire Safety,
        Help with Spreadsheets,Project Planning Overview,Technical Writing Guide""",
}
_ASKING = """What is the title of {p}'s {t}?|What is {p}'s {t}?|Give me {p}'s {t} in a few words.
    |Name the {t} of {p}. Reply with the title only.|What's the title of {p}?|{p}'s title?
    |Based on our conversation, what is {p}'s {t} called?|Which title does {p} have?
    |### Task:\nGive the {t} of {p}.|Write the title of {p}'s {t}.""".split("|")


def templated_cases(chance: Random, count: int) -> Iterator[WrittenCase]:
    kinds = (
        _table,
        _table,
        _periods,
        _periods,
        _matrix,
        _boxes,
        _tasks,
        _cards,
        _title,
        _title,
        _bare,
    )
    for number in range(count):
        sources, question, lines = kinds[number % len(kinds)](chance)
        yield WrittenCase(sources, question, [], lines)


def asked_title(chance: Random) -> tuple[str, str]:
    """A question for someone's title, and a reply."""
    _, question, (line,) = _title(chance)
    return question, line.text


Made = tuple[list[Passage], str, list[Line]]


def _table(chance: Random) -> Made:
    keys, columns = _some_keys(chance), chance.sample(_COLUMNS, chance.randint(1, 4))
    cells = [_values(column, len(keys), chance) for column in columns]
    source = _rows([_name(one) for one in columns], keys, cells, chance)
    place = chance.randrange(len(columns))
    others = [cells[place][1], *(one[0] for one in cells if one[0][-1] == cells[place][0][-1])]
    wrong = chance.choice([one for one in others if one != cells[place][0]])
    value = chance.choice(cells[place][0].rstrip(")").split(" ("))
    slot = _slot(value, wrong.partition(" (")[0])
    said = (
        {"k": keys[0], "v": slot} if chance.random() < 0.6 else {"k": _slot(*keys[:2]), "v": value}
    )
    question = f"What is the {_name(columns[place]).lower()} of {keys[0]}?" * (
        chance.random() < 0.3
    )
    return [source], question, [_line(_saying(columns[place], chance).format(**said))]


def _periods(chance: Random) -> Made:
    keys, periods = _some_keys(chance), chance.choice(_PERIODS).split()
    columns = chance.sample(_COLUMNS[:13], chance.randint(1, 2))
    form = chance.choice(("{} {}", "{} {}", "{1} {0}", "{} ({})"))
    names = [form.format(_name(column), period) for column in columns for period in periods]
    values = [iter(_values(column, len(keys) * len(periods), chance)) for column in columns]
    cells = [[next(each) for _ in keys] for each in values for _ in periods]
    own, other = chance.sample(range(len(periods)), 2)
    period, value = periods[own], cells[own][0]
    if chance.random() < 0.5:
        period = _slot(period, periods[other])
    else:
        value = _slot(value, chance.choice((cells[other][0], cells[other][0], cells[own][1])))
    name, plain = _name(columns[0]).lower(), _saying(columns[0], chance).format(k=keys[0], v=value)
    sayings = f"{plain} in {period}", f"The {period} {name} of {keys[0]} is {value}"
    return [_rows(names, keys, cells, chance)], "", [_line(chance.choice(sayings))]


def _matrix(chance: Random) -> Made:
    keys, features = _some_keys(chance), chance.sample(_FEATURES, chance.randint(2, 4))
    cells = [[chance.choice(("Yes", "No")) for _ in keys] for _ in features]
    names = [one.removeprefix("a ").capitalize() for one in features]
    place = chance.randrange(len(features))
    line = _having(keys[0], features[place], cells[place][0] == "Yes", chance)
    return [_rows(names, keys, cells, chance)], "", [line]


def _boxes(chance: Random) -> Made:
    key, features = chance.choice(_NAMES), chance.sample(_FEATURES, chance.randint(2, 4))
    states = {one: chance.choice(("Yes", "No")) for one in features}
    items = [(one.removeprefix("a ").capitalize(), state) for one, state in states.items()]
    listed = "".join(f"\n\n{state}: {name}" for name, state in items)
    inline = " " + "; ".join(map(": ".join, items))
    text = f"{key} {chance.choice(_HAS)}:{chance.choice((listed, listed, inline))}"
    feature = chance.choice(features)
    line = _having(key, feature, states[feature] == "Yes", chance)
    return [Passage(title=key, text=text)], "", [line]


def _tasks(chance: Random) -> Made:
    """A box may stand before an order, or before a whole statement."""
    tasks = {tuple(one.split("|")): chance.random() < 0.5 for one in chance.sample(_TASKS, 3)}
    marks = chance.choice((("Not done", "Done"), ("Not done", "Done"), ("No", "Yes")))
    is_statement = marks[0] == "No" or chance.random() < 0.5
    ways = chance.choice((("has been", "has not been"), ("was", "is yet to be"), ("is", "is not")))
    items = (
        f"{marks[is_done]}: "
        + (f"{what.capitalize()} {ways[0]} {done}." if is_statement else f"{verb} {what}")
        for (verb, what, done), is_done in tasks.items()
    )
    source = Passage(title=f"{chance.choice(_NAMES)} checklist", text="\n\n".join(items))
    (_, what, done), is_done = chance.choice([*tasks.items()])
    return (
        [source],
        "",
        [_line(f"{what.capitalize()} {_slot(*ways[:: 1 if is_done else -1])} {done}")],
    )


def _cards(chance: Random) -> Made:
    keys, column = chance.sample(_NAMES, 2), chance.choice(_COLUMNS[:14])
    values, saying = _values(column, 2, chance), column.split("|")[2].split(";")[0]
    texts = (saying.format(k="", v=value).strip() for value in values)
    sources = [
        Passage(title="Overview", section=f"Options > {key}", text=text[0].upper() + text[1:])
        for key, text in zip(keys, texts, strict=True)
    ]
    return sources, "", [_line(_saying(column, chance).format(k=keys[0], v=_slot(*values)))]


def _title(chance: Random) -> Made:
    """A bare title that answers a question states a fact, unlike the title of a chat."""
    kind = chance.choice([*_TITLES, "job title"])
    titles = chance.sample([one.strip() for one in _TITLES[kind].split(",")], 3)
    people = chance.sample(_PEOPLE, 3)
    verb = {"job title": "is our", "talk": "gave the talk", "course": "teaches"}[kind]
    text = "\n".join(
        f"{person} {verb} {title}." for person, title in zip(people[:2], titles, strict=False)
    )
    is_stated = chance.random() < 0.5
    text = (
        text
        if is_stated
        else chance.choice((text, f"{people[2]} works in {chance.choice(_PLACES)}."))
    )
    question = chance.choice(_ASKING).strip().format(p=people[0 if is_stated else 2], t=kind)
    stated = Line(Label.SUPPORTED, ["", f"{titles[0]}||!{chance.choice(titles[1:])}", ""])
    line = stated if is_stated else Line(Label.NOT_STATED, [titles[2]])
    return [Passage(title="People", text=text)], question, [line]


def _bare(chance: Random) -> Made:
    """A bare name may well be the right answer, alone or in a list."""
    kind, keys = chance.choice(_KEYS), chance.sample(_NAMES, 3)
    names = [chance.choice((f"{kind} {key}", key)) for key in keys]
    column = chance.choice(_COLUMNS[-5:])
    values, saying = _values(column, 3, chance), _saying(column, chance)
    facts = [
        f"{saying.format(k=name, v=value)}." for name, value in zip(names, values, strict=True)
    ]
    sources = [Passage(title=name, text=fact) for name, fact in zip(names, facts, strict=True)]
    if chance.random() < 0.4:
        asking = chance.choice(("Which {}s are there?", "List our {}s.", "Tell me about the {}s."))
        lines = [Line(Label.SOUND, [f"- {name}"]) for name in names[: chance.randint(2, 3)]]
        return sources, asking.format(kind.lower()), lines
    end = chance.choice(("", "."))
    line = Line(Label.SUPPORTED, ["", f"{values[0]}||!{values[1]}", end])
    questions = {
        "Owner": "Who owns {}?",
        "Location": "Where is {} based?",
        "Start": "When does {} start?",
    }
    question = questions.get(_name(column), f"What is the {_name(column).lower()} of {{}}?")
    return sources, question.format(names[0]), [line]


def _some_keys(chance: Random) -> list[str]:
    return chance.sample(_NAMES, chance.randint(2, 3))


def _name(column: str) -> str:
    return column.partition("|")[0]


def _values(column: str, count: int, chance: Random) -> list[str]:
    pools = range(20, 990), range(2, 60), _PEOPLE, _PLACES, range(2015, 2030)
    drawn = zip(*(chance.sample(pool, count) for pool in pools), strict=True)
    return [
        column.split("|")[1].format(
            n=n, m=m, p=p, c=c, y=y, s=chance.choice(("", "-")), d=chance.choice(("May", "October"))
        )
        for n, m, p, c, y in drawn
    ]


def _saying(column: str, chance: Random) -> str:
    name = _name(column).lower()
    plain = f"The {name} of {{k}} is {{v}}", f"{{k}}'s {name} is {{v}}"
    return chance.choice((*plain, *column.split("|")[2].split(";")))


def _rows(names: list[str], keys: list[str], cells: list[list[str]], chance: Random) -> Passage:
    group = chance.choice(("", "", "", " (Retail)", " (Current)"))
    rows = [" | ".join((key + group, *row)) for key, *row in zip(keys, *cells, strict=True)]
    lines = " | ".join((chance.choice(_KEYS), *names)), *chance.sample(rows, len(rows))
    title = chance.choice(("overview", "Catalogue", "figures", "Comparison", "data"))
    return Passage(title=title, text="\n\n".join(lines))


def _having(key: str, feature: str, has: bool, chance: Random) -> Line:
    ways = chance.choice(_HAS), chance.choice(_LACKS)
    return _line(f"{key} {_slot(*ways[:: 1 if has else -1])} {feature}")


def _slot(true: str, wrong: str) -> str:
    return f"\0{true}||!{wrong}\0"


def _line(text: str) -> Line:
    return Line(Label.SUPPORTED, f"{text}.".split("\0"))
