"""Ways to put a gold triple into a sentence. `{h}` is its head, `{t}` its tail.

Of each relation's wordings, the second half is held out: no rule was tuned on it.
"""

_PARENT = """
    {h}'s {r} was {t}.
    The {r} of {h} is {t}.
    {t} is the {r} of {h}.
    {h} is a child of {t}.
    {t} was {h}'s {r}.
    {h} was born to {t}.
    Records name {t} as the {r} of {h}.
    {h} had {t} as a {r}.
"""
_WORDINGS = {
    "director": """
        {h} was directed by {t}.
        The director of {h} is {t}.
        {t} directed {h}.
        **{h}** is a film directed by {t}.
        {h}'s director was {t}.
        {t} is the director of the film {h}.
        The film {h} was helmed by {t}.
        Directed by {t}, {h} found an audience.
        It was {t} who directed "{h}".
        {h} is a film by {t}.
    """,
    "country of citizenship": """
        {h} is {t}.
        The nationality of {h} is {t}.
        {h}'s nationality was {t}.
        {h} holds {t} citizenship.
        By nationality, {h} is {t}.
        {h} was a {t} national.
    """,
    "date of birth": """
        {h} was born on {t}.
        The date of birth of {h} is {t}.
        {h}'s birthday is {t}.
        Born on {t}, {h} had a long career.
        On {t}, {h} was born.
        {h} (born {t}) is well documented.
        {h} came into the world on {t}.
        The birth of {h} took place on {t}.
    """,
    "date of death": """
        {h} died on {t}.
        The date of death of {h} is {t}.
        {h} passed away on {t}.
        {h}'s death occurred on {t}.
        On {t}, {h} died.
        {h}'s life ended on {t}.
    """,
    "place of birth": """
        {h} was born in {t}.
        The birthplace of {h} is {t}.
        {h}'s place of birth is {t}.
        {t} is the birthplace of {h}.
        {h} is a native of {t}.
        Born in {t}, {h} had a long career.
    """,
    "place of death": """
        {h} died in {t}.
        The place of death of {h} is {t}.
        {h} passed away in {t}.
        {t} is where {h} died.
    """,
    "country": """
        {h} is located in {t}.
        {h} is in {t}.
        The country of {h} is {t}.
        {h} lies in {t}.
        You will find {h} in {t}.
        {t} is home to {h}.
    """,
    "country of origin": """
        {h} is a {t} production.
        The country of origin of {h} is {t}.
        {h} is of {t} origin.
        As for its origin, {h} is {t}.
    """,
    "father": _PARENT.replace("{r}", "father"),
    "mother": _PARENT.replace("{r}", "mother"),
    "spouse": """
        {h} was married to {t}.
        {h}'s spouse is {t}.
        {h} married {t}.
        {t} is the spouse of {h}.
        {h} and {t} were married.
        {h} wed {t}.
    """,
    "publication date": """
        {h} was released in {t}.
        {h} came out in {t}.
        {h} dates from {t}.
        The release year of {h} is {t}.
    """,
    "performer": """
        {h} was performed by {t}.
        The performer of {h} is {t}.
        {t} sang "{h}".
        {h} is a song recorded by {t}.
    """,
    "composer": """
        The music of {h} was composed by {t}.
        The composer of {h} is {t}.
        {t} composed the music for {h}.
        {h} has music by {t}.
    """,
    "educated at": """
        {h} studied at {t}.
        {h} was educated at {t}.
        {h} graduated from {t}.
        {h} attended {t}.
    """,
    "cause of death": """
        {h} died of {t}.
        The cause of death of {h} was {t}.
        {h} died from {t}.
        {t} killed {h}.
    """,
    "place of burial": """
        {h} is buried in {t}.
        {h} was laid to rest in {t}.
    """,
    "founded by": """
        {h} was founded by {t}.
        {t} founded {h}.
    """,
    "employer": """
        {h} works at {t}.
        {h} was employed by {t}.
    """,
    "award received": """
        {h} won the {t}.
        {h} was awarded the {t}.
    """,
    "inception": """
        {h} was founded in {t}.
        {h} has existed since {t}.
    """,
}
_ANY_OTHER = """
    The {r} of {h} is {t}.
    {h}'s {r} is {t}.
"""


def wordings_of(relation: str, held_out: bool) -> list[str]:
    lines = _WORDINGS.get(relation, _ANY_OTHER.replace("{r}", relation)).strip().splitlines()
    return [line.strip() for line in lines[len(lines) // 2 if held_out else 0 :]]
