"""The one training loop: steps, checks on the held-out text, rollbacks and saves."""

import math
from collections.abc import Generator, Iterator
from functools import partial
from statistics import fmean
from threading import Event

import torch
from torch import Tensor

from engine.errors import DeviceError, UnderstudyError
from engine.events import Check, Notice, Progress, Trained, TrainingEvent
from engine.library.record import Status
from engine.threads import set_thread_count
from engine.training import verdicts
from engine.training.autosave import Autosave
from engine.training.best_model import BestModelTracker, RunSpec
from engine.training.checkpoint import Checkpoint, TrainState, save_checkpoint
from engine.training.clock import Clock
from engine.training.data import TokenizedData
from engine.training.trainer import Trainer

_READ_LOSS_EVERY = 8  # Steps. Reading the loss makes the host wait for a GPU.
_CHECKS_PER_RUN = 20
_CHECK_SHARE = 0.03  # Of the time, at most.
_MAX_ROLLBACKS = 8


class TrainingLoop:
    def __init__(
        self,
        spec: RunSpec,
        data: TokenizedData,
        state: TrainState,
        trainer: Trainer,
        best: BestModelTracker,
        stop: Event,
    ) -> None:
        self._spec = spec
        self._recipe = spec.recipe
        self._data = data
        self._state = state
        self._plan = state.plan
        self._trainer = trainer
        self._best = best
        self._stop = stop
        self._clock = Clock(state.seconds, on_gpu=trainer.model.device.type != "cpu")
        self._autosave = Autosave(self._clock.read)
        self._last_good = self._snapshot()
        self._losses: list[float] = []
        self._lowest_loss = math.inf
        self._step_seconds = 0.0
        self._check_seconds = 0.0
        self._checked_at = state.seconds
        self._weights_to_beat = best.weights if state.steps == 0 else None

    def run(self) -> Iterator[TrainingEvent]:
        weights = self._spec.config.active_weights
        deterministic = self._plan.steps is not None
        set_thread_count(weights, deterministic=deterministic)
        for event in self._clock.time(self._train()):
            yield event
            # Writing may have had its turn meanwhile.
            set_thread_count(weights, deterministic=deterministic)

    def _train(self) -> Iterator[TrainingEvent]:
        state = self._state
        if state.steps == 0:
            yield from self._begin()
        is_finished = False
        while not self._stop.is_set():
            is_complete = yield from self._step()
            if not is_complete:
                break
            is_finished = self._progress() >= 1 or self._is_overfitting()
            if is_finished:
                break
            if state.steps % _READ_LOSS_EVERY == 0:
                yield from self._read_losses()
            if self._is_check_due():
                yield from self._check()
            if self._autosave.is_due(self._checked_at):
                yield from self._save_running()
            yield self._progress_event()
        if self._best.weights or state.steps:
            yield from self._end(is_finished=is_finished)

    def _begin(self) -> Iterator[TrainingEvent]:
        if self._recipe.first_check_step == 0 and not self._state.curve:
            yield from self._check()
            self._weights_to_beat = self._best.weights
        for _ in self._recipe.warm_start(self._trainer.model, self._data.tokens):
            yield self._progress_event()
            if self._stop.is_set():
                return
        self._trainer.reset_ema()

    def _step(self) -> Generator[TrainingEvent, None, bool]:
        """Take one step. Returns False if it was stopped before it changed anything."""
        state = self._state
        trainer = self._trainer
        micro_batch_tokens = trainer.micro_batch_tokens
        start = self._clock.read()
        for _ in trainer.train_step(state.steps, self._progress(), state.lr_scale):
            yield self._progress_event()
            if self._stop.is_set():
                return False
        state.steps += 1
        self._step_seconds = self._clock.read() - start
        if trainer.micro_batch_tokens < micro_batch_tokens:
            yield Notice("Memory ran short, so training goes on in smaller pieces.")
        return True

    def _progress(self) -> float:
        """Return the share of the run that is done, by steps, or else by time or tokens."""
        plan = self._plan
        if plan.seconds is None:
            return self._state.steps / (plan.steps or 1)
        # The last step and the last check must also fit.
        usable = plan.seconds - 1.2 * self._check_seconds - 2 * self._step_seconds
        by_time = self._clock.read() / max(usable, plan.seconds / 2)
        return max(by_time, self._state.tokens / plan.max_tokens)

    def _progress_event(self) -> Progress:
        progress = min(self._progress(), 1.0)
        now = self._clock.read()
        seconds_left = now * (1 - progress) / max(progress, 1e-9)
        budget = self._plan.seconds
        if budget is not None:
            seconds_left = min(seconds_left, max(0.0, budget - now)) if progress else budget
        return Progress(progress, seconds_left, self._state.total_steps)

    def _checks_of_this_run(self) -> list[Check]:
        """Leave out those of earlier runs, which would make a restart look like a plateau."""
        state = self._state
        return [check for check in state.curve if check.seconds > state.earlier_seconds]

    def _is_overfitting(self) -> bool:
        state = self._state
        if self._plan.steps is not None or state.tokens <= 4 * self._spec.unique_tokens:
            return False
        recent = self._checks_of_this_run()[-4:]
        if len(recent) < 4 or recent[-1].held_out <= recent[0].held_out:
            return False
        floor = 1.05 * state.best_score
        return all(check.held_out > max(floor, 1.2 * check.training) for check in recent)

    def _is_check_due(self) -> bool:
        steps = self._state.steps
        if steps == self._recipe.first_check_step:
            return True
        if self._plan.steps:  # No clock, so that the run repeats exactly.
            return steps % max(50, self._plan.steps // _CHECKS_PER_RUN) == 0
        now = self._clock.read()
        run_seconds = now / self._progress()
        interval = max(min(run_seconds / _CHECKS_PER_RUN, 20.0), self._check_seconds / _CHECK_SHARE)
        # A young model improves so fast that it is worth an early look.
        early_interval = max(3 * self._checked_at, 10 * self._check_seconds, 1.0)
        return now > self._checked_at + min(interval, early_interval, run_seconds / 2)

    def _check(self, *, is_last: bool = False) -> Iterator[TrainingEvent]:
        state = self._state
        ema = self._trainer.ema
        yield from self._read_losses()
        start = self._clock.read()
        epochs = state.total_tokens / self._spec.unique_tokens
        scales = self._recipe.logit_scales(epochs)
        score = yield from self._best.evaluate(ema, self._progress_event(), scales)
        if not (score < 3 * state.best_score + 3 and self._is_finite()):
            yield self._roll_back()
            score = yield from self._best.evaluate(ema, self._progress_event())
        self._last_good = self._snapshot()
        training = fmean(self._losses[-64:]) / math.log(2) if self._losses else score
        if not self._recipe.smooths_training_loss:
            self._losses.clear()
        earlier = state.earlier_seconds
        scores = [(check.seconds - earlier, check.held_out) for check in self._checks_of_this_run()]
        verdict = verdicts.verdict([*scores, (start, score)], training, epochs, is_last=is_last)
        if state.is_finished and self._has_no_more_to_learn():
            verdict = verdicts.MORE_TEXT
        check = Check(earlier + start, training, score, verdict)
        state.curve += (check,)
        yield check
        if state.is_finished or not is_last:
            yield self._best.sample(ema, check.seconds)
        self._checked_at = self._clock.read()
        self._check_seconds = self._checked_at - start

    def _read_losses(self) -> Iterator[Notice]:
        losses = self._trainer.take_losses()
        if not losses:
            return
        if not fmean(losses) < 2 * self._lowest_loss + 2:  # A NaN fails this too.
            yield self._roll_back()
            return
        self._lowest_loss = min(self._lowest_loss, fmean(losses))
        self._losses += losses

    def _snapshot(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self._trainer.state_dict().items()}

    def _is_finite(self) -> bool:
        sums = [tensor.sum() for tensor in self._trainer.state_dict().values()]
        return bool(torch.stack(sums).isfinite().all())

    def _roll_back(self) -> Notice:
        self._state.lr_scale /= 2
        if self._state.lr_scale < 0.5**_MAX_ROLLBACKS:
            raise DeviceError("Training kept going wrong, even at a very low rate.")
        self._trainer.load_state_dict(self._last_good)
        return Notice("Training became unstable, so it went back a little and goes on more gently.")

    def _end(self, *, is_finished: bool) -> Iterator[TrainingEvent]:
        state = self._state
        stopped_early = is_finished and self._has_no_more_to_learn()
        if not is_finished:
            # The checkpoint must not know of the extra check, or resuming would not be exact.
            try:
                yield from self._autosave.insist(self._save_checkpoint, self._progress_event())
            except UnderstudyError as error:
                yield Notice(str(error))
        state.is_finished = is_finished
        yield from self._check(is_last=True)
        state.seconds = self._clock.read()
        yield from self._save_ended()
        if stopped_early:
            yield Notice("Finished early, because this text has no more to teach.")
        if is_finished and self._best.weights is self._weights_to_beat:
            yield Notice("Training did not beat the model that it began with, so that one is kept.")
        yield Trained(
            name=self._spec.path.stem,
            path=self._spec.path,
            seconds=state.total_seconds,
            steps=state.total_steps,
            tokens=state.total_tokens,
            bits_per_byte=state.best_score,
            verdict=state.curve[-1].verdict,
        )

    def _has_no_more_to_learn(self) -> bool:
        used_up = self._state.tokens >= self._plan.max_tokens
        return self._plan.steps is None and (used_up or self._is_overfitting())

    def _save_running(self) -> Iterator[Notice]:
        save_model = partial(self._best.save_model, "running")
        return self._autosave.attempt(self._save_checkpoint, save_model, self._best.save_samples)

    def _save_ended(self) -> Iterator[Notice | Progress]:
        status: Status = "finished" if self._state.is_finished else "stopped"

        def save() -> None:
            self._best.save_model(status)
            if self._state.is_finished:  # Only now, because this drops the checkpoint's weights.
                save_checkpoint(self._spec.path, Checkpoint(self._state))
            self._best.save_samples()

        try:
            yield from self._autosave.insist(save, self._progress_event())
        except UnderstudyError as error:
            self._best.save_model(status)  # The run has failed only if this does.
            yield Notice(str(error))

    def _save_checkpoint(self) -> None:
        self._state.seconds = self._clock.read()
        tensors = self._trainer.state_dict() if self._is_finite() else self._last_good
        save_checkpoint(self._spec.path, Checkpoint(self._state, tensors, self._best.weights))
