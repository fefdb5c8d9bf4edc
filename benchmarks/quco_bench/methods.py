"""The baselines, as policies on the product's own loop."""

from quco.generate import Opening, Policy, Review, Search, Turn


class NoRetrieval:
    def start(self, turn: Turn) -> Opening:
        return Opening()

    def review(self, sentence: str, turn: Turn) -> Review:
        return Review()


class RetrieveOnce(NoRetrieval):
    def start(self, turn: Turn) -> Opening:
        return Opening(search=Search((turn.question,), "every question"))


class RetrieveEverySentence(RetrieveOnce):
    def review(self, sentence: str, turn: Turn) -> Review:
        return Review(search=Search((sentence,), "every sentence"))


#: Every other method is one of QuCo's presets.
BASELINES: dict[str, Policy] = {
    "none": NoRetrieval(),
    "sr-rag": RetrieveOnce(),
    "fs-rag": RetrieveEverySentence(),
}
