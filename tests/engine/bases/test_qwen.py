"""What Qwen adds to Llama. Its logits and its exports are tested beside the others'."""

import unicodedata

import pytest
import torch

from engine.bases.folder import read_folder
from engine.events import Alternatives, Check, Piece
from engine.library.model_file import load_model
from engine.model.architectures import to_transformers
from engine.model.kernels import Precision
from engine.model.lora import set_precision
from engine.model.weights import from_state_dict
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.training.run import train
from engine.writing.writer import Writer
from tests.tiny_bases import make_base

IDS = torch.arange(1, 41).view(2, 20)


@pytest.fixture(scope="module", params=["qwen2", "qwen3"])
def qwen(request, tmp_path_factory, prose):
    return make_base(tmp_path_factory.mktemp(request.param), request.param, prose.data.decode())


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
def test_every_gradient_is_that_of_transformers(qwen, dtype, tolerance):
    from transformers import AutoModelForCausalLM

    theirs = AutoModelForCausalLM.from_pretrained(qwen)
    theirs(IDS, labels=IDS).loss.backward()
    config, weights, _ = read_folder(qwen)
    model = from_state_dict(config, dict(weights)).requires_grad_()
    set_precision(model, Precision(dtype))
    model.loss(IDS[:, :-1], IDS[:, 1:]).backward()
    ours = to_transformers(config, {name: each.grad for name, each in model.named_parameters()})
    for name, parameter in theirs.named_parameters():
        assert (ours[name] - parameter.grad).norm() < tolerance * parameter.grad.norm(), name


def test_it_is_tuned_and_writes_after_a_prompt_that_its_tokenizer_normalises(qwen, prose):
    *events, trained = train(prose, "Tuned", TrainingSettings(steps=30, seed=0, base=str(qwen)))
    untouched = next(event for event in events if isinstance(event, Check))
    assert trained.bits_per_byte < 0.99 * untouched.held_out
    writer = Writer(trained.path)

    def write(form):
        events = writer.write(unicodedata.normalize(form, "A café"), WritingSettings(seed=0))
        return "".join(event.text for event in events if isinstance(event, Piece))

    assert write("NFD") == write("NFC") != ""
    *_, last = writer.alternatives("The value", " of")
    assert isinstance(last, Alternatives) and last.words


def test_a_list_ends_its_items_with_the_token_after_the_vocabulary(qwen):
    items = [f"{word} {number}" for word in ("name", "type", "code") for number in range(40)]
    corpus = Corpus((EOS.join(items) + EOS).encode(), "lines", (("list.txt", 0),), 240)
    *_, trained = train(corpus, "List", TrainingSettings(steps=60, seed=0, base=str(qwen)))
    writer = Writer(trained.path)
    events = writer.write("", WritingSettings(count=3, seed=0, longest_item=200))
    assert sum(isinstance(event, Piece) for event in events) == 3
    assert load_model(trained.path).model.config.item_end_id == 500
