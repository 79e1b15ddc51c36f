"""A folder for transformers."""

import json
from pathlib import Path

from engine.bases.hf_config import to_hf_config
from engine.library.formats.export_model import ExportModel
from engine.model.architectures import to_transformers
from engine.storage.tensor_file import save_safetensors

FILES = "config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"

_TOKENIZER_SETTINGS = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "model_input_names": ["input_ids", "attention_mask"],
    "clean_up_tokenization_spaces": False,
    "split_special_tokens": True,
}


def write_hf(model: ExportModel, *paths: Path) -> None:
    """Write what each of FILES holds, to these paths."""
    ends = {"bos_token_id": model.eos_token_id, "eos_token_id": model.eos_token_id}
    # Naming an ordinary token here would change how a text that holds its letters is read.
    special = {each["id"]: each["content"] for each in model.tokenizer["added_tokens"]}
    settings = _TOKENIZER_SETTINGS | {"model_max_length": model.config.context_length}
    if model.eos_token_id in special:
        settings["eos_token"] = special[model.eos_token_id]
    config = to_hf_config(model.config) | ends | {"dtype": "float32"}
    documents = config, model.tokenizer, settings
    *document_paths, weights_path = paths
    for path, document in zip(document_paths, documents, strict=True):
        path.write_text(json.dumps(document, ensure_ascii=False, indent=1), "utf-8")
    weights = to_transformers(model.config, model.weights)
    contiguous = {name: tensor.contiguous() for name, tensor in weights.items()}
    save_safetensors(weights_path, contiguous, {"format": "pt"})


def is_export(folder: Path) -> bool:
    """Tell whether `write_hf` wrote this folder, and transformers has not saved over it since.

    A mark of our own would not tell, because transformers copies it into what it saves.
    """
    if {path.name for path in folder.glob("[!.]*")} != set(FILES):
        return False
    try:
        config = json.loads((folder / "config.json").read_bytes())
        settings = json.loads((folder / "tokenizer_config.json").read_bytes())
        has_our_settings = all(settings[key] == value for key, value in _TOKENIZER_SETTINGS.items())
        return has_our_settings and "transformers_version" not in config
    except OSError, ValueError, LookupError, TypeError:
        return False
