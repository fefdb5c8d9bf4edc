"""The tokenizers of infini-gram indexes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from kb_adapter.base.errors import QuCoError


class Tokenizer(Protocol):
    def encode(self, text: str) -> list[int]: ...

    def decode(self, ids: Sequence[int]) -> str: ...

    def pieces(self) -> list[str]:
        """The text of each token; U+FFFD stands for part of a character."""


class ByteTokenizer:
    def encode(self, text: str) -> list[int]:
        return list(text.encode(errors="replace"))

    def decode(self, ids: Sequence[int]) -> str:
        return bytes(ids).decode(errors="replace")

    def pieces(self) -> list[str]:
        return [self.decode([byte]) for byte in range(255)]


class ModelTokenizer:
    def __init__(self, name: str) -> None:
        """`name` is a model on the Hugging Face hub, a tokenizer.json or its folder."""
        import tokenizers

        path = Path(name, "tokenizer.json") if Path(name).is_dir() else Path(name)
        try:
            load = (
                tokenizers.Tokenizer.from_file
                if path.exists()
                else tokenizers.Tokenizer.from_pretrained
            )
            self._tokenizer = load(str(path))
        except Exception as error:  # the library raises plain exceptions
            raise QuCoError(f"{name} cannot be loaded ({type(error).__name__})") from error
        self._tokenizer.no_truncation()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False))

    def pieces(self) -> list[str]:
        # Behind another token, because some decoders strip the space from the first.
        lead = self.encode("a")
        ids = [[*lead, token] for token in range(self._tokenizer.get_vocab_size())]
        texts = self._tokenizer.decode_batch(ids, skip_special_tokens=False)
        skipped = len(self.decode(lead))
        return [text[skipped:] for text in texts]

    def would_write(self, ids: list[int]) -> bool:
        """Whether these are the ids that it gives their text. The last may be a cut word's."""
        settled = max(len(ids) - 3, 1)
        return self.encode(self.decode(ids))[:settled] == ids[:settled]
