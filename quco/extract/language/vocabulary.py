"""What single words are worth when texts are compared: their stems, their rarity, their sense."""

import math
from functools import cache, lru_cache
from importlib.resources import files

from kb_adapter.base.languages import ENGLISH, STOP_WORDS, stemmer_for
from kb_adapter.base.words import words
from quco.extract.language import lexicon
from quco.extract.language.countries import one_word_names

STEM_LETTERS = 6  # cutting there serves the languages that the English stemmer does not know
_HANGUL_LETTERS = 2
COMMON = 0.6  # the rarity up to which a word is an everyday one
_LIGHT = 0.1
_RAREST_RANK = 20_000

NEGATORS = frozenset(
    words(
        """not no never cannot neither nor none nothing nobody without non unable nicht kein keine
        keinen keiner nie niemals ohne pas jamais aucun aucune sans nunca ningún não nao niet geen
        nooit inte ingen aldrig не нет без 不 没 未 无"""
    )
)
#: Words that change how far a statement reaches.
SCOPE_WORDS = frozenset(
    words("only all any every each always both never must except unless also even nur alle immer")
)
#: Verbs that open an instruction, and so are no part of the name after them.
IMPERATIVES = frozenset(
    words(
        """add ask call check choose click contact create enable disable enter hit install launch
        open pass pick press read run see select set start switch tap tick toggle try turn type
        visit"""
    )
)
CLAUSE_OPENERS = frozenset(
    words(
        """and but because so if when unless which while whereas although though where as until
        then instead rather except und aber weil wenn sondern mais pero"""
    )
)
# Words that carry no fact: they join, hedge, or speak of the sources.
_EMPTY = """able accordingly additional additionally along already another anything anyway basically
    certain clearly com consequently currently directly e eg either else especially essentially etc
    even ever everything example generally g get gets getting go goes going got ie indeed instance
    itself just kind ll lastly let lets like likely made make makes making mainly may maybe merely
    might mostly namely note notably often one ones overall own particular particularly per please
    possible possibly pretty probably quite rather re really respectively simply something sometimes
    specific specifically still sure therefore themselves thing things thus typically unless usually
    various ve via want wants way ways well within yourself d m o according passage passages mention
    mentioned mentions say says said stated states summary provide provided provides providing
    include includes including included use uses used using isn aren wasn weren don doesn didn won
    wouldn couldn shouldn hasn haven always never cannot without longer"""
EMPTY_WORDS = frozenset(
    {*STOP_WORDS[ENGLISH], *words(_EMPTY), *words(" ".join(lexicon.FUNCTION_WORDS))}
    - {"based", "before", "after", "above", "below", "first", "second", "off", "later"}
    - {"inside", "outside", "more"}
)
_STOP_WORDS = STOP_WORDS | {ENGLISH: EMPTY_WORDS}

# Each group counts as one word: the forms of an irregular verb, or words that writers exchange.
_ALIKE = """run ran execute; build built; write wrote written; keep kept retain preserve; choose
    chose chosen select pick click press tap; begin began begun start launch; hold held contain;
    send sent; take took taken; give gave given; find found; buy bought purchase; sell sold; pay
    paid; lose lost; leave left; meet met; win won; lead led; know knew known; show shown display
    print; see saw seen view; tell told; come came; bring brought; hide hidden; become became; grow
    grew grown; fall fell fallen; speak spoke spoken; child children; man men; woman women; person
    people; die died death dead dying; born birth; based located location situated headquartered
    headquarters city; founded established; need require necessary; remove delete erase; create
    generate produce; folder directory dir; setting set configure config specify; option flag
    parameter; change modify alter edit adjust; allow permit; enable activate; disable deactivate;
    check verify validate; big large; fast quick; automatic auto; repository repo; application app;
    documentation docs; information info; maximum max; minimum min; argument arg; environment env;
    variable var; cost price; store save; error fail failure; several multiple; same identical; skip
    bypass; except exclude; whole entire; happen occur; help assist; try attempt; stop halt; name
    called; add added introduced; reviewer review; dependency deps; mac macos"""
# Words with which a writer reports and links facts, however rare they are elsewhere.
_REPORTING = """ability advise answer appear appreciate approximately aspect available believe cite
    claim comment concern conclude consider consist describe detail determine discuss due emphasize
    ensure essential explain express feature focus follow further highlight important indicate
    information instruction involve main means mention name need note give take case new offer point
    potential praise process question range receive recommend refer regard relate remain report
    result reveal seem serve significant step suggest suitable summarize tend type variety vary
    whenever"""
_OPPOSITES = """before/after above/below inside/outside enable/disable include/exclude allow/forbid
    allow/block allow/deny accept/reject increase/decrease increase/reduce raise/lower more/less
    more/fewer high/low higher/lower maximum/minimum first/last earlier/later older/newer
    oldest/newest oldest/latest true/false public/private local/global local/remote
    optional/required optional/mandatory add/remove keep/remove open/close show/hide fast/slow
    faster/slower long/short larger/smaller large/small left/right top/bottom start/stop win/lose
    rise/fall succeed/fail automatic/manual same/different upload/download import/export
    input/output online/offline internal/external free/paid synchronous/asynchronous direct/indirect
    north/south east/west ascending/descending inbound/outbound explicit/implicit absolute/relative
    temporary/permanent cheap/expensive strong/weak horizontal/vertical encourage/discourage
    restore/discard keep/discard run/skip include/ignore shared/separate"""
_PREVENTING = """disable prevent skip ignore exclude omit avoid lack stop block refuse forbid reject
    deny suppress prohibit ban unavailable unsupported deprecated discontinued"""
_LIMITING = "off false fail instead rather unless hardly rarely few only out otherwise until if"


def stop_words_of(language: str) -> frozenset[str]:
    return _STOP_WORDS[language]


@lru_cache(maxsize=1 << 16)
def stem_of(word: str) -> str:
    """Of a folded word."""
    return _same_sense().get(word) or _same_sense().get(stem := _cut(word), stem)


@lru_cache(maxsize=1 << 16)
def rarity_of(stem: str) -> float:
    """From near 0 for the commonest English words to 1 for one that is not listed."""
    if is_light(stem):
        return _LIGHT
    if rank := _ranks().get(stem):
        return math.log(1 + rank / 30) / math.log(1 + _RAREST_RANK / 30)
    return 1.0 if stem.isascii() else min(0.3 + len(stem) / 10, 1)


def is_light(stem: str) -> bool:
    return stem in _light_stems()


def chance_in_a_passage(stem: str) -> float:
    """That a passage of ordinary English has the word, by Zipf's law."""
    return 8 / (60 + _ranks().get(stem, _RAREST_RANK))


@cache
def opposites() -> dict[str, frozenset[str]]:
    pairs = [tuple(map(stem_of, pair.split("/"))) for pair in _OPPOSITES.split()]
    pairs = [pair for one, other in pairs if one != other for pair in ((one, other), (other, one))]
    return {stem: frozenset(b for a, b in pairs if a == stem) for stem, _ in pairs}


@cache
def preventing_stems() -> frozenset[str]:
    """Words that deny without a "not"."""
    return frozenset(map(stem_of, _PREVENTING.split()))


@cache
def denying_stems() -> frozenset[str]:
    """Words beside which a "not" on the other side may mean the same."""
    return preventing_stems().union(map(stem_of, f"{_LIMITING} without nor non unable".split()))


def _cut(word: str) -> str:
    if "가" <= word[0] <= "힣":
        return word[:_HANGUL_LETTERS]
    if not word.isalpha():
        return word.removesuffix("s") if word[0].isalpha() else word
    return str(stemmer_for(ENGLISH).stemWord(word))[:STEM_LETTERS]


@cache
def _same_sense() -> dict[str, str]:
    groups = [group.split() for group in _ALIKE.split(";")]
    by_stem = {_cut(word): group[0] for group in groups for word in group}
    return by_stem | one_word_names() | {word: group[0] for group in groups for word in group}


@cache
def _light_stems() -> frozenset[str]:
    return frozenset(map(stem_of, _REPORTING.split()))


@cache
def _ranks() -> dict[str, int]:
    listed = (files("quco.extract.language") / "common-words.txt").read_text("utf-8").split()
    return {stem: rank for rank, stem in enumerate(listed, 1)}
