"""One training step: a model, its optimisers and the EMA of its weights."""

from collections.abc import Iterator

import torch
from torch import Tensor

from engine import backend
from engine.device import is_out_of_memory
from engine.errors import UnderstudyError
from engine.model.gpt import GPT
from engine.model.kernels import Dropout
from engine.model.lora import copy_sharing_frozen
from engine.optimiser import Optimiser
from engine.training.data import Batch, DataLoader
from engine.training.plan import Plan

_EMA_EVERY = 2  # Steps.


class Trainer:
    def __init__(
        self, model: GPT, optimisers: list[Optimiser], loader: DataLoader, plan: Plan
    ) -> None:
        self.model = model.requires_grad_()
        # The EMA is what gets scored and saved. It is the better model whenever the learning
        # rate is still high, so a run that is stopped early loses little.
        self.ema = copy_sharing_frozen(model).requires_grad_(False)
        self.micro_batch_tokens = plan.micro_batch_tokens
        self._optimisers = optimisers
        self._loader = loader
        self._plan = plan
        self._dropout = Dropout(plan.dropout) if plan.dropout else None
        self._weights: list[Tensor] = list(model.parameters())
        self._ema_weights: list[Tensor] = list(self.ema.parameters())
        self._losses: list[Tensor] = []

    def state_dict(self) -> dict[str, Tensor]:
        """Return the live tensors that a run continues from."""
        state: dict[str, Tensor] = {}
        state |= self.model.named_parameters("weights")
        state |= self.ema.named_parameters("ema")
        for optimiser in self._optimisers:
            state |= {f"optimiser.{name}": each for name, each in optimiser.state_dict().items()}
        return {name: tensor.detach() for name, tensor in state.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])
        self._losses.clear()

    def reset_ema(self) -> None:
        self.ema.load_state_dict(self.model.state_dict())

    def train_step(self, step: int, progress: float, lr_scale: float) -> Iterator[None]:
        """Take a step, yielding between micro-batches. One abandoned there changes nothing."""
        plan = self._plan
        batch = self._loader.batch(step, plan.seq_len_at(progress))
        while True:
            try:
                yield from self._accumulate_gradients(batch, step)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.micro_batch_tokens <= batch.seq_len:
                    message = "There is not enough free memory to train a model of this size."
                    raise UnderstudyError(message) from error
                self.micro_batch_tokens = min(self.micro_batch_tokens, plan.batch_tokens) // 2
        for optimiser in self._optimisers:
            optimiser.step(lr_scale * plan.lr_scale_at(progress), plan.weight_decay)
        self.model.zero_grad()
        if step % _EMA_EVERY == 0:
            weight = min(1.0, _EMA_EVERY / (plan.ema_fraction * (step + 1)))
            with torch.no_grad():
                backend.lerp_all(self._ema_weights, self._weights, weight)

    def take_losses(self) -> list[float]:
        """Return nats per byte for each step since the last call. This waits for a GPU."""
        losses = torch.stack(self._losses).tolist() if self._losses else []
        self._losses.clear()
        return losses

    def _accumulate_gradients(self, batch: Batch, step: int) -> Iterator[None]:
        self.model.zero_grad()
        if self._dropout:
            self._dropout.reseed(self._plan.seed + step)
        size = max(1, self.micro_batch_tokens // batch.seq_len)
        losses = []
        for start in range(0, len(batch.tokens), size):
            if start:
                yield
            tokens = self._to_device(batch.tokens[start : start + size])
            input_mask = None
            if batch.input_mask is not None:
                input_mask = self._to_device(batch.input_mask[start : start + size])
            loss = self.model.loss(
                tokens[:, :-1], tokens[:, 1:], dropout=self._dropout, input_mask=input_mask
            )
            loss = loss * (len(tokens) / len(batch.tokens))
            loss.backward()
            losses.append(loss.detach())
        self._losses.append(torch.stack(losses).sum() / batch.bytes_per_token)

    def _to_device(self, tensor: Tensor) -> Tensor:
        if self.model.device.type == "cuda":  # Only a copy from pinned memory does not wait.
            return tensor.pin_memory().to(self.model.device, non_blocking=True)
        return tensor.to(self.model.device)
