"""The real bases. They are downloaded, so these run only with `-m real`."""

import shutil

import pytest

from engine.bases.catalogue import BASES, quantised_path
from engine.bases.download import download
from engine.bases.folder import read_folder
from engine.library.model_file import load_model
from engine.model.weights import from_state_dict
from engine.settings import TrainingSettings
from engine.training.run import train
from engine.training.scoring import score_text, score_with
from engine.writing import precision
from engine.writing.writer import Writer
from tests.references import (
    assert_hf_export_is_faithful,
    assert_llama_cpp_agrees,
    assert_transformers_agrees,
)


@pytest.mark.real
@pytest.mark.parametrize("name", ["smollm2-135m", "gpt2"])
def test_a_real_base_loads_tunes_writes_and_exports(name, prose, tmp_path, monkeypatch):
    list(download(name))
    config, weights, tokenizer = read_folder(BASES[name].folder)
    model = from_state_dict(config, weights).float()
    assert_transformers_agrees(BASES[name].folder, model, tokenizer, tolerance=1e-3)

    *_, trained = train(prose, "Tuned", TrainingSettings(steps=16, seed=0, base=name, device="cpu"))
    saved = load_model(trained.path)
    assert trained.bits_per_byte < saved.record.curve[0].held_out

    text = prose.data[:2500].decode()
    exact = score_text(saved.model, tokenizer, text).bits_per_byte
    monkeypatch.setattr(precision, "cached_benchmark", lambda *_: "compiled")
    quantised = Writer(trained.path, "cpu").loader.activate(1).prompt_cache.model
    assert exact != score_with(quantised, tokenizer, text).bits_per_byte < 1.01 * exact
    assert quantised_path(BASES[name].identity).exists()

    assert_hf_export_is_faithful(trained.path, tmp_path / "hf", tolerance=1e-3)
    shutil.rmtree(tmp_path / "hf")
    prompts = "The rain had stopped, and", "Всё смешалось в доме"
    assert_llama_cpp_agrees(trained.path, tmp_path / "tuned.gguf", prompts)
