"""A model's own tokenizer, and what it shows of the training text. It needs no torch."""

from pathlib import Path
from typing import TypedDict

import msgspec
from safetensors import safe_open

from engine.bases.catalogue import can_lend_voice
from engine.library.record import read_record
from engine.storage.header import reading
from engine.text.tokenizer import Tokenizer, is_short_token, restore_tokenizer

_EXAMPLES = 3
_RECITING = "And the model can recite what it learned by heart."


class _TokenizerState(TypedDict, total=False):
    characters: str
    merges: list[tuple[str, str]]
    seen: list[int]
    alphabet: str


def decode_tokenizer(data: bytes | memoryview) -> Tokenizer:
    return restore_tokenizer(dict(msgspec.json.decode(data, type=_TokenizerState)))


def describe_vocabulary(model: Path) -> str:
    """Say in plain words what anyone could read out of an export of this model."""
    opening = "An export holds no copy of your text, and no name of a file or folder."
    if base := read_record(model).base:
        shown = f"{opening} Its weights show which words your text favours. {_RECITING}"
        small = f"An export holds the small model, {base}, and not the large writer."
        return f"{small}\n\n{shown}" if can_lend_voice(base) else shown
    with reading(model), safe_open(model, "numpy") as file:
        tokenizer = decode_tokenizer(file.get_tensor("tokenizer").tobytes())
    words = {spelling.decode(errors="ignore").strip() for spelling in tokenizer.token_bytes}
    longest = sorted(words, key=lambda word: (is_short_token(word.encode()), -len(word), word))
    if len(longest[0]) <= 1:
        return f"{opening} Anyone can read which characters your text uses. {_RECITING}"
    examples = ", ".join(f"“{word}”" for word in longest[:_EXAMPLES])
    vocabulary = (
        "Anyone can read its vocabulary: your text’s characters, and its commonest words and parts"
        f" of words, names included. The longest are {examples}."
    )
    if not is_short_token(longest[0].encode()):
        vocabulary += " A model that you train anew has none over ten letters."
    return f"{opening} {vocabulary} {_RECITING}"
