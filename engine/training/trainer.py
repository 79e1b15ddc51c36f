"""One training step: a model, its optimisers and the EMA of its weights."""

from collections.abc import Generator, Iterator

import torch
from torch import Tensor

from engine import backend
from engine.cuda_graph import GraphRunner
from engine.device import is_out_of_memory
from engine.errors import DeviceError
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
        self._runner = GraphRunner(model.device)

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
        lr_scale *= plan.lr_scale_at(progress)
        while True:
            if self._dropout:
                self._dropout.reseed(plan.seed + step)
            try:
                loss = yield from self._step(batch, lr_scale)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.micro_batch_tokens <= batch.seq_len:
                    message = "There is not enough free memory to train a model of this size."
                    raise DeviceError(message) from error
                self.micro_batch_tokens = min(self.micro_batch_tokens, plan.batch_tokens) // 2
        self._losses.append(loss / batch.bytes_per_token)
        if step % _EMA_EVERY == 0:
            weight = min(1.0, _EMA_EVERY / (plan.ema_fraction * (step + 1)))
            with torch.no_grad():
                backend.lerp_all(self._ema_weights, self._weights, weight)

    def take_losses(self) -> list[float]:
        """Return nats per byte for each step since the last call. This waits for a GPU."""
        losses = torch.stack(self._losses).tolist() if self._losses else []
        self._losses.clear()
        return losses

    def _step(self, batch: Batch, lr_scale: float) -> Generator[None, None, Tensor]:
        self.model.zero_grad()
        device = self.model.device
        tensors = [each for each in (batch.tokens, batch.input_mask) if each is not None]
        size = max(1, self.micro_batch_tokens // batch.seq_len)
        if device.type == "cuda" and len(batch.tokens) <= size:
            return self._runner.run(self._unsplit_step, torch.tensor(lr_scale), *tensors)
        losses = []
        for start in range(0, len(batch.tokens), size):
            if start:
                yield
            micro_batch = [each[start : start + size].to(device) for each in tensors]
            losses.append(self._backward(len(micro_batch[0]) / len(batch.tokens), *micro_batch))
        self._update(lr_scale)
        return torch.stack(losses).sum()

    def _unsplit_step(self, lr_scale: Tensor, *batch: Tensor) -> Tensor:
        loss = self._backward(1.0, *batch)
        self._update(lr_scale)
        return loss

    def _backward(self, share: float, tokens: Tensor, input_mask: Tensor | None = None) -> Tensor:
        """Accumulate the gradients of a micro-batch, which is this share of the batch."""
        loss = share * self.model.loss(
            tokens[:, :-1], tokens[:, 1:], dropout=self._dropout, input_mask=input_mask
        )
        loss.backward()
        return loss.detach()

    def _update(self, lr_scale: float | Tensor) -> None:
        for optimiser in self._optimisers:
            optimiser.step(lr_scale, self._plan.weight_decay)
        self.model.zero_grad()
