"""All that differs between training from scratch and tuning a base."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import torch

from engine.bases.store import BaseRef
from engine.device import require_memory
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.optimiser import Optimiser
from engine.probe import Throughput
from engine.text.corpus import Corpus
from engine.text.split import HeldOut, Split
from engine.text.tokenizer import Tokenizer, Tokens
from engine.training.data import TokenizedData
from engine.training.plan import Budget, Plan, PlanInputs


class Recipe(ABC):
    base: BaseRef | None  # What the saved model must name.
    first_check_step: int  # At 0 the untrained model competes, and nothing worse is ever kept.
    min_training_bytes: int  # This much of the text is tokenised, however short the run.
    smooths_training_loss: bool  # Whether a check's training score reaches back past the last one.

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def require_memory(self, config: GPTConfig) -> None:
        what = f"A model of {config.num_parameters:,} parameters"
        require_memory(self.training_bytes(config), self._device, what)

    @abstractmethod
    def new_model(self, split: Split, budget: Budget, seed: int) -> tuple[GPT, Tokenizer]:
        """Make the model to train, or refuse one that is too large for the device."""

    @abstractmethod
    def training_bytes(self, config: GPTConfig) -> int:
        """Estimate the memory that training takes."""

    @abstractmethod
    def make_plan(self, config: GPTConfig, inputs: PlanInputs) -> Plan: ...

    @abstractmethod
    def micro_batch_tokens(
        self, config: GPTConfig, seq_len: int, batch_tokens: int, throughput: Throughput | None
    ) -> int:
        """Split a batch so that Stop is answered soon, and its activations fit in memory."""

    @abstractmethod
    def make_optimisers(self, model: GPT) -> list[Optimiser]: ...

    @abstractmethod
    def expectation(self, corpus: Corpus) -> str:
        """Say in plain words what the result will be like."""

    def choose_held_out(self, held_out: list[HeldOut]) -> list[HeldOut]:
        """Choose the passages that each check scores."""
        return held_out

    def warm_start(self, model: GPT, tokens: Tokens) -> Iterator[None]:
        """Improve the model before a run's first step. Yields so that it can be stopped."""
        yield from ()

    def logit_scales(self, epochs: float) -> tuple[float, ...]:
        """List the scalings of the logits that a check tries."""
        return (1.0,)

    def sample_prompt(self, data: TokenizedData, tokenizer: Tokenizer) -> str:
        """Choose what the samples during training go on from."""
        return ""
