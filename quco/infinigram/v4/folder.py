"""Opens an infini-gram folder, whose files record neither token width nor tokenizer."""

from pathlib import Path

from kb_adapter.base.errors import QuCoError
from quco.infinigram.local import LocalCorpus
from quco.infinigram.v4.files import ShardFiles
from quco.infinigram.v4.shard import V4Shard
from quco.infinigram.v4.speller import Speller
from quco.infinigram.v4.tokenizer import ByteTokenizer, ModelTokenizer, Tokenizer

# By the names that infini-gram gives them, the most common first.
TOKENIZERS = {
    "gpt2": "openai-community/gpt2",
    "llama": "hf-internal-testing/llama-tokenizer",  # Llama 2's, without the gate
    "olmo": "allenai/OLMo-7B-hf",
    "olmo2": "allenai/OLMo-2-0425-1B-Instruct",
}
# Not all: a sample may end inside a character, and a tokenizer may normalise what it reads.
_SAMPLES_THAT_MUST_FIT = 0.75


def open_v4(folder: Path, tokenizer_name: str) -> LocalCorpus[V4Shard]:
    shards = [ShardFiles(path) for path in sorted(folder.glob("tokenized.*"))]
    if len({files.width for files in shards}) > 1:
        raise QuCoError(f"{folder}: the index is damaged: its shards differ in token width")
    speller = Speller(_tokenizer(folder, tokenizer_name, shards[0]))
    return LocalCorpus([V4Shard(files, speller) for files in shards])


def _tokenizer(folder: Path, name: str, files: ShardFiles) -> Tokenizer:
    """The first candidate that turns samples of the index into text and back unchanged."""
    if files.width == 1:
        return ByteTokenizer()
    if name or (folder / "tokenizer.json").exists():
        candidates = [TOKENIZERS.get(name, name) or str(folder)]
    else:
        hint = folder.resolve().name.rpartition("_")[2]
        candidates = [TOKENIZERS[key] for key in sorted(TOKENIZERS, key=lambda key: key != hint)]
    samples, failures = files.samples(), []
    for candidate in candidates:
        try:
            tokenizer = ModelTokenizer(candidate)
        except QuCoError as error:
            failures.append(str(error))
            continue
        if sum(map(tokenizer.would_write, samples)) >= _SAMPLES_THAT_MUST_FIT * len(samples):
            return tokenizer
        failures.append(f"{candidate} does not fit")
    raise QuCoError(
        f"{folder}: its tokenizer is unknown, or it is not format version 4. Name the tokenizer "
        f"as in '{folder}#llama', or put its tokenizer.json there ({'; '.join(failures)})"
    )
