"""Takes from a sentence what is no claim: markup, citations, small talk, talk of the sources."""

import html
import re

from kb_adapter.base.words import words
from quco.extract.language import lexicon
from quco.extract.language.vocabulary import EMPTY_WORDS, NEGATORS

_SOURCE = (
    r"(?:passages?|docs?|documents?|documentation|sources?|context|articles?|excerpts?|texts?"
    r"|information|data|pages?|guide|manual|handbook|wiki|knowledge base|materials?|notes)"
)
_NUMBERED = (
    r"(?:passage|source|document|doc|excerpt|ref|reference|quelle)s?[ _#:]{0,2}\d{1,3}\b"
    r"(?:(?:,| and|, and| &|-|;) ?(?:[a-z]{3,9} )?\d{1,3}\b){0,9}"
)
_CITED = (
    rf"{_NUMBERED}|(?:sources?|citation|cite|ref): [^()\[\]]{{1,200}}"
    r"|[\w./-]{1,80}\.(?:pdf|mdx?|docx?|pptx?|xlsx?|html?|txt|rst)(?:[,:#§] ?[^()\[\]]{1,40})?"
    r"|(?:pp?\.|page|section|§) ?\d[\d.–-]{0,9}"
)
_CITATION = re.compile(
    r" ?(?:【[^【】]{1,80}】|\ue200[^\ue201]{1,200}\ue201|<(sup|cite)>[^<>]{1,80}</\1>"
    r"|\[\^[\w-]{1,30}\]|\[\d{1,3}(?:[,–-] ?\d{1,3}){0,20}\](?:\([^()\s]{1,500}\))?"
    rf"|[\[(](?:see |from |per |based on |cf\. )?(?:{_CITED})[\])](?!\())",
    re.I,
)
_CODE = re.compile(r"(`+[^`]+`+)")
_LINK = re.compile(r"!?\[([^\[\]]{0,500})\]\([^()\s]{0,2000}(?: \"[^\"]{0,200}\")?\)")
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]{1,300}\|)?([^\[\]|]{1,300})\]\]")
_TAG = re.compile(r"</?[A-Za-z][\w:-]{0,30}(?: [^<>]{0,300}=[^<>]{0,300})? ?/?>|<!--|-->")
_EMPHASIS = re.compile(r"\*+(?=\S)|(?<=\S)\*+|(?<!\w)_+|_+(?!\w)|~~|\\(?=\W)")

_SAYS = (
    r"(?:states?|says?|notes?|mentions?|explains?|shows?|indicates?|suggests?|confirms?"
    r"|describes?|highlights?|adds?|reports?)"
)
_OF_SOURCE = rf"(?:(?:the|these|this|our) (?:[\w-]+ ){{0,2}}?{_SOURCE}|{_NUMBERED})"
_ACCORDING = (
    rf"(?:based on|according to|as (?:\w+ ){{1,2}}(?:in|by)) {_OF_SOURCE}"
    rf"(?: (?:\w+ )?(?:in|of|from) {_OF_SOURCE})?"
)
_OPENING = re.compile(
    r"(?:(?:yes|no|sure|certainly|of course|okay|ok|well|however|also|so|but|and|then|thus"
    r"|therefore|overall|finally|additionally|unfortunately|in short|in summary|in conclusion"
    r"|actually|that said|by the way|ja|nein) ?[,!:—–] ?"
    rf"|(?:{_ACCORDING}|(?:from|in|per) {_OF_SOURCE})(?: \w+){{0,2}}?[,:] ?"
    rf"|{_OF_SOURCE}(?: also)? {_SAYS} that "
    r"|(?:please )?(?:note|keep in mind|remember|be aware|i (?:think|believe|found)) that "
    r"|i (?:think|believe) |did you know(?: that)? (?=\w+ \w+)"
    r"|it(?: is|'s) (?:important to note|worth noting) that |it (?:appears|seems) that "
    rf"|{_NUMBERED}: ?)+",
    re.I,
)
_MENTION = re.compile(rf",? {_ACCORDING}(?: provided)?|\b{_NUMBERED}", re.I)
_QUESTION_TAG = re.compile(
    r"(?<=\w)(?:,| [—–-]|;) ?(?:(?:did|do|does|is|are|was|would|can|shall|isn|aren|wasn|don|doesn)"
    r"(?:['’]t)? (?:you|it|that|they|he|she|i|we)\b[^,]{0,80}|right|correct|okay|ok|no|yes)\?\W*\Z",
    re.I,
)
_NOT = r"(?:not|n['’]t|never)"
_TELLS = (
    r"(?:mention|say|state|specify|cover|describe|address|provide|contain|include|give|list|explain"
    r"|discuss|indicate|document|offer|show|have|name|tell|detail|answer|go into|define|spell|talk"
    r"|deal with)"
)
# "Data is not shown" or "Pages do not have owners" speak of the world, and not of the sources.
_THE_SOURCES = (
    r"(?:\b(?:documentation|docs|passages?|knowledge base|wiki|handbook|reference materials?"
    r"|materials?(?= i ))"
    r"|\b(?:the|these|this|our|provided|given|available) (?:[\w'’-]+ ){0,2}?"
    r"(?:documents?|sources?|context|articles?|excerpts?|text"
    r"|information|pages|guide|manual|facts))"
    r"(?: (?:provided|given|available|above|here|i \w+(?: \w+)?|you \w+|on \w+|for \w+))?"
)
_NO_ANSWER = re.compile(
    r"\bi(?:['’]m| am| was| could| can| do| did| have| ca)? ?"
    rf"(?:{_NOT}|unable|no\b|found no)(?! believe| think)"
    rf"|\bwe(?: were| could| can| did| ca) ?(?:{_NOT}|unable to) (?:find|locate|confirm|determine)"
    rf"|\b(?:outside|beyond) what (?:i\b|{_THE_SOURCES})|\bi(?:['’]d| would) rather not guess"
    r"|\bi (?:see|find|saw|can find) no|\bunable to (?:answer|determine|confirm)"
    rf"|{_THE_SOURCES} (?:(?:do|does|did) ?{_NOT} (?:\w+ )?{_TELLS}|never {_TELLS}"
    rf"|(?:is|are) silent|(?:{_TELLS}s?|makes?|has) no(?:thing)?\b)"
    rf"|(?:{_NOT}|nowhere) (?:\w+ )?(?:mentioned|stated|documented|described)\b"
    rf"|(?:{_NOT}|\bnothing|\bnone|\bnowhere|\bno) (?:\w+ ){{0,3}}(?:in|by|from|of) (?:any of )?"
    rf"(?:the |our )?{_THE_SOURCES}"
    rf"|\b(?:it|they) do(?:es)? ?{_NOT} (?:\w+ )?(?:mention|say|state|specify|explain|describe)"
    rf"|(?:\bno|{_NOT} (?:any|enough|provide|give|contain)|without (?:further|more)) (?:\w+ )?"
    r"(?:mention|information|details)\b(?! (?:is|are) (?!available|given|provided))"
    r"|\b(?:cannot|can['’]t|not possible to|impossible to) (?:be )?(?:determine|answer|say)"
    r"|\bich (?:\w+ ){1,6}(?:nicht|keine)|\bkeine (?:angaben|informationen)",
    re.I,
)
_SMALL_TALK = re.compile(
    r"(?:i )?hope (?:this|that|it)|(?:just |please )?let (?:me|us) know|feel free to (?:ask|reach)"
    r"|(?:i['’]m |i am |i['’]d be )?(?:happy|glad) to|(?:that['’]s |what )?(?:a )?\w+ question\b"
    r"|thanks(?! to)|thank you|you['’]re welcome|(?:i['’]m |i am )?sorry|i apologi[sz]e|good luck"
    r"|hello\b|hi\b|hey\b|as an ai|let(?: me|['’]s) |i(?:['’]ll| will| can| could| would|['’]d) "
    r"|if you(?:['’]d| would)? (?:have|need|want|like|can|share|tell)\b.*\b(?:me|i|ask|questions)\b"
    r"|happy \w+ing\b|here(?:['’]s| is| are) |below (?:is|are) |gerne?\b|ich hoffe",
    re.I,
)
_REFERRAL = re.compile(
    r"\b(?:you(?:['’]d|['’]ll| may| might| could| would| will| can| should)(?: \w+){0,3}?|please"
    r"|best to|recommend|suggest|try|worth|consider) "
    r"(?:ask|contact|consult|refer|reach|check with|look|measure|experiment|sort)(?:ing)?\b"
    r"|\b(?:place|people|person|team|ones?|source) to (?:ask|look|check|contact|confirm)\b",
    re.I,
)
_VALUE = re.compile(r"[`\d@]")
_CONTRAST = re.compile(r"(?:,? (?:but|although|though|however,?|aber)|;| [—–]) ", re.I)
_PAUSE = re.compile(r"(?:[,;:!]| [—–-]) | that (?=\w+ \w+ \w)")
_COURTESIES = lexicon.REMARKS | lexicon.OPINIONS | EMPTY_WORDS | NEGATORS | {"answer", "question"}


def plain(markdown: str) -> str:
    """Without citations, tags and Markdown's marks, but for the backticks around code."""
    # Code is set aside first, since a link's label or bold text may hold some.
    code = iter(_CODE.findall(markdown))
    text = _CODE.sub("\0", markdown.replace("\0", ""))
    text = _CITATION.sub(lambda found: "\1" * found[0].count("\0"), text.replace("\1", ""))
    text = _EMPHASIS.sub("", _TAG.sub(" ", _WIKILINK.sub(r"\1", _LINK.sub(r"\1", text))))
    text = re.sub("[\0\1]", lambda found: next(code, "") * (found[0] == "\0"), html.unescape(text))
    return " ".join(text.split())


def admits_no_answer(sentence: str) -> bool:
    return bool(_NO_ANSWER.search(sentence))


def asserted_in(sentence: str, is_unanswered: bool = False) -> str:
    """What a `plain` sentence says of the world, which may be nothing.

    Once a reply has said that it has no answer, advice on where else to ask is no claim.
    """
    if sentence.rstrip("\"'”’) ").endswith(("?", "？", "؟")):
        told = _QUESTION_TAG.sub(".", sentence)
        if told == sentence and not sentence.lower().startswith("did you know"):
            return ""
        sentence = told.replace("?", ".")
    text = sentence[opening.end() :] if (opening := _OPENING.match(sentence)) else sentence
    if _SMALL_TALK.match(text) and not ("`" in text and text[0] in "Ii"):  # "I would set `x`"
        # What follows a courtesy is judged if it is a statement of its own.
        rest = "".join(_PAUSE.split(text, 1)[1:])
        is_clause = len(rest.split()) > 3 and not rest.lower().startswith(("and ", "or ", "if "))
        return asserted_in(rest) if is_clause and not rest.endswith(":") else ""
    if _NO_ANSWER.search(text) or (
        is_unanswered and _REFERRAL.search(text) and not _VALUE.search(text)
    ):
        parts = _CONTRAST.split(text)
        return " ".join(filter(None, map(asserted_in, parts))) if len(parts) > 1 else ""
    text = _MENTION.sub("", text).strip(" ,")
    return "" if _COURTESIES.issuperset(words(text)) and "`" not in text else text
