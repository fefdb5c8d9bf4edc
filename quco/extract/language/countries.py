"""Sources say "an Austrian actor" where a claim says "from Austria"."""

from kb_adapter.base.words import phrase_key

_COUNTRIES = """
United States/American/USA/US/U.S./America/amerikanisch; United Kingdom/British/UK/Britain;
England/English; Scotland/Scottish; Wales/Welsh; Ireland/Irish; France/French/Frankreich;
Germany/German/Deutschland/deutscher/deutsche; Austria/Austrian/Österreich;
Switzerland/Swiss/Schweiz; Italy/Italian/Italien; Spain/Spanish/Spanien; Portugal/Portuguese;
Netherlands/Dutch/Niederlande; Belgium/Belgian; Denmark/Danish/Dänemark; Sweden/Swedish/Schweden;
Norway/Norwegian/Norwegen; Finland/Finnish; Iceland/Icelandic; Poland/Polish/Polen;
Czech Republic/Czech/Czechia; Czechoslovakia/Czechoslovak; Slovakia/Slovak; Hungary/Hungarian;
Romania/Romanian; Bulgaria/Bulgarian; Greece/Greek; Turkey/Turkish; Russia/Russian/Russland;
Soviet Union/Soviet/USSR; Ukraine/Ukrainian; Belarus/Belarusian; Serbia/Serbian;
Croatia/Croatian; Slovenia/Slovenian/Slovene; Yugoslavia/Yugoslav; Albania/Albanian;
Estonia/Estonian; Latvia/Latvian; Lithuania/Lithuanian; Armenia/Armenian; Cyprus/Cypriot;
Malta/Maltese; Israel/Israeli; Lebanon/Lebanese; Syria/Syrian; Iraq/Iraqi; Iran/Iranian;
Saudi Arabia/Saudi; Egypt/Egyptian; Morocco/Moroccan; Algeria/Algerian; Tunisia/Tunisian;
Nigeria/Nigerian; Ghana/Ghanaian; Senegal/Senegalese; Kenya/Kenyan; Uganda/Ugandan;
Ethiopia/Ethiopian; South Africa/South African; India/Indian; Pakistan/Pakistani;
Bangladesh/Bangladeshi; Sri Lanka/Sri Lankan; Nepal/Nepali/Nepalese; Afghanistan/Afghan;
China/Chinese; Taiwan/Taiwanese; Japan/Japanese; South Korea/South Korean; Korea/Korean;
Vietnam/Vietnamese; Thailand/Thai; Malaysia/Malaysian; Singapore/Singaporean;
Indonesia/Indonesian; Philippines/Filipino/Philippine; Australia/Australian; Canada/Canadian;
Mexico/Mexican; Cuba/Cuban; Jamaica/Jamaican; Brazil/Brazilian; Argentina/Argentine/Argentinian;
Chile/Chilean; Peru/Peruvian; Colombia/Colombian; Venezuela/Venezuelan; Uruguay/Uruguayan;
Bolivia/Bolivian; Ecuador/Ecuadorian
"""

_NAMES = {
    phrase_key(name): names
    for entry in _COUNTRIES.split(";")
    for names in [entry.strip().split("/")]
    for name in names
}
# A part is evidence for the whole, but not the other way round.
_PARTS = {"United Kingdom": ["English", "England", "Scottish", "Scotland", "Welsh"]}


def one_word_names() -> dict[str, str]:
    """Each, folded, with the first name of its country."""
    return {
        key: phrase_key(names[0]) for key, names in _NAMES.items() if " " not in key and key != "us"
    }


def country_names(text: str) -> list[str]:
    """The names of this country and its people, or nothing if the text is neither."""
    names = _NAMES.get(phrase_key(text).removeprefix("the "), [])
    return [*names, *_PARTS.get(names[0], [])] if names else []
