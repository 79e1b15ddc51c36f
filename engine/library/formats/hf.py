"""A folder for transformers."""

import json
from contextlib import ExitStack
from pathlib import Path

from engine.bases.description import describe
from engine.bases.layout import to_transformers
from engine.files import replacing
from engine.library.formats.standard import Standard
from engine.library.tensor_file import save_plainly

FILES = "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"


def write_hf(model: Standard, folder: Path) -> None:
    ends = {"bos_token_id": model.end, "eos_token_id": model.end}
    # Naming an ordinary token here would change how a text that holds its letters is read.
    special = {each["id"]: each["content"] for each in model.tokenizer["added_tokens"]}
    tokenizer = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": model.config.context,
        "model_input_names": ["input_ids", "attention_mask"],
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": True,
        **({"eos_token": special[model.end]} if model.end in special else {}),
    }
    documents = describe(model.config) | ends | {"dtype": "float32"}, model.tokenizer, tokenizer
    weights = to_transformers(model.config, model.weights)
    with ExitStack() as stack:  # No file takes its place until all are written.
        *paths, tensors = (stack.enter_context(replacing(folder / name)) for name in FILES)
        for path, document in zip(paths, documents, strict=True):
            path.write_text(json.dumps(document, ensure_ascii=False, indent=1), "utf-8")
        # safetensors refuses tensors that share memory, as the parts of one of ours do.
        apart = {name: tensor.contiguous().clone() for name, tensor in weights.items()}
        save_plainly(tensors, apart, {"format": "pt"})
