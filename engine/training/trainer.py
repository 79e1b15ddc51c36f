"""One step at a time: a model, its optimiser and the running average of its weights."""

from collections.abc import Iterator

import torch
from torch import Tensor

from engine.device import is_out_of_memory
from engine.errors import UnderstudyError
from engine.model.adapters import twin
from engine.model.dropout import Dropout
from engine.model.gpt import GPT
from engine.text.tokenizer import Tokenizer, Tokens
from engine.training.batches import Batch, Batches
from engine.training.favour import favour_tokens
from engine.training.material import Material
from engine.training.optimiser import Optimiser
from engine.training.plan import Plan

_AVERAGE_EVERY = 2


class Trainer:
    def __init__(self, model: GPT, tokenizer: Tokenizer, material: Material, plan: Plan) -> None:
        self.model, self._plan = model.requires_grad_(), plan
        # The average is what gets scored and saved. It is the better model whenever the rate
        # is still high, so a run that is stopped early loses little.
        self.average = twin(model).requires_grad_(False)
        self.micro_batch = plan.micro_batch
        self._optimiser = Optimiser(model)
        self._dropout = Dropout(plan.dropout) if plan.dropout else None
        self._batches = Batches(material, tokenizer, plan)
        self._weights, self._averages = list(model.parameters()), list(self.average.parameters())
        self._nats_per_byte: list[Tensor] = []

    @property
    def state(self) -> dict[str, Tensor]:
        """The live tensors that a run continues from."""
        tensors = [*self._weights, *self._averages, *self._optimiser.state]
        return {f"state.{number}": tensor.detach() for number, tensor in enumerate(tensors)}

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(state[name])
        self._nats_per_byte.clear()

    def favour_tokens(self, tokens: Tokens) -> Iterator[None]:
        yield from favour_tokens(self.model, tokens)
        self.average.load_state_dict(self.model.state_dict())

    def step(self, number: int, fraction: float, rate_scale: float) -> Iterator[None]:
        """Yields between micro-batches. A step that is abandoned there changes nothing."""
        plan = self._plan
        batch = self._batches.at(number, plan.length_at(fraction))
        while True:
            try:
                yield from self._accumulate(batch, number)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.micro_batch <= batch.length:
                    message = "There is not enough free memory to train a model of this size."
                    raise UnderstudyError(message) from error
                self.micro_batch = min(self.micro_batch, plan.batch) // 2
        self._optimiser.step(rate_scale * plan.rate_at(fraction), plan.weight_decay)
        if number % _AVERAGE_EVERY == 0:
            share = min(1.0, _AVERAGE_EVERY / (plan.averaging * (number + 1)))
            with torch.no_grad():
                torch._foreach_lerp_(self._averages, self._weights, share)  # type: ignore[arg-type]

    def _accumulate(self, batch: Batch, number: int) -> Iterator[None]:
        self.model.zero_grad()
        if self._dropout:
            self._dropout.reseed(self._plan.seed + number)
        size, losses = max(1, self.micro_batch // batch.length), []
        for start in range(0, len(batch.rows), size):
            if start:
                yield
            rows = self._send(batch.rows[start : start + size])
            visible = None
            if batch.visible is not None:
                visible = self._send(batch.visible[start : start + size])
            loss = self.model.loss(rows[:, :-1], rows[:, 1:], self._dropout, visible)
            loss = loss * (len(rows) / len(batch.rows))
            loss.backward()
            losses.append(loss.detach())
        self._nats_per_byte.append(torch.stack(losses).sum() / batch.bytes_per_token)

    def _send(self, tensor: Tensor) -> Tensor:
        if self.model.device.type == "cuda":  # Only a copy from pinned memory does not wait.
            return tensor.pin_memory().to(self.model.device, non_blocking=True)
        return tensor.to(self.model.device)

    def take_losses(self) -> list[float]:
        """Nats a byte for each step since the last call. This is what waits for a GPU."""
        losses, self._nats_per_byte = self._nats_per_byte, []
        return torch.stack(losses).tolist() if losses else []
