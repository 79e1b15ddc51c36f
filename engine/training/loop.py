"""The training loop: steps, checks on the held-out text, rescues and saves."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from statistics import fmean

from torch import Tensor

from engine.errors import UnderstudyError
from engine.events import Check, Notice, Progress, Trained, TrainingEvent
from engine.library.record import Status
from engine.threads import share_cores
from engine.training import verdicts
from engine.training.clock import Clock
from engine.training.keeper import Keeper
from engine.training.saving import Autosave
from engine.training.trainer import Trainer

_LOOK_EVERY = 8  # Steps. Reading the loss makes the host wait for a GPU.
_CHECKS_A_RUN = 20
_CHECK_SHARE = 0.03  # Of the time, at most.
_MOST_RESCUES = 8
# A model that has read its text many times is too sure of itself. Scaling its logits cures that.
_HUMBLER = (1.0, 0.96, 0.92, 0.86, 0.78, 0.65)


def _copied(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in tensors.items()}


class Loop:
    def __init__(self, trainer: Trainer, keeper: Keeper) -> None:
        self._trainer, self._keeper = trainer, keeper
        self._subject, self._standing = keeper.subject, keeper.standing
        self._clock = Clock(self._standing.seconds)
        self._good = _copied(trainer.state)
        self._losses: list[float] = []  # Since the last check.
        self._lowest_loss = math.inf
        self._check_cost = self._step_cost = 0.0
        self._checked_at = self._standing.seconds
        self._autosave = Autosave(self._clock.read)
        self._earlier_best = keeper.best if self._standing.steps == 0 else None

    def run(self, stopped: Callable[[], bool]) -> Iterator[TrainingEvent]:
        work = self._subject.config.active_weights, self._standing.plan.steps is not None
        share_cores(*work)
        for event in self._clock.drive(self._run(stopped)):
            yield event
            share_cores(*work)  # Writing may have had its turn meanwhile.

    def _run(self, stopped: Callable[[], bool]) -> Iterator[TrainingEvent]:
        standing = self._standing
        over = False
        if self._subject.base and standing.steps == 0:
            yield from self._begin_tuning(stopped)
        while not stopped() and (yield from self._step(stopped)):
            if over := self._fraction() >= 1 or self._is_overfitting():
                break
            if standing.steps % _LOOK_EVERY == 0:
                yield from self._watch_losses()
            if self._is_check_due():
                yield from self._check()
            if self._autosave.is_due(self._checked_at):
                yield from self._save_running()
            yield self._progress()
        if self._keeper.best or standing.steps:
            yield from self._end(finished=over)

    def _begin_tuning(self, stopped: Callable[[], bool]) -> Iterator[TrainingEvent]:
        if not self._standing.curve:  # The untouched base competes, so nothing worse is ever kept.
            yield from self._check()
            self._earlier_best = self._keeper.best
        for _ in self._trainer.favour_tokens(self._subject.material.tokens):
            yield self._progress()
            if stopped():
                return

    def _step(self, stopped: Callable[[], bool]) -> Generator[TrainingEvent, None, bool]:
        standing, trainer = self._standing, self._trainer
        micro_batch, start = trainer.micro_batch, self._clock.read()
        for _ in trainer.step(standing.steps, self._fraction(), standing.rate_scale):
            yield self._progress()
            if stopped():
                return False
        standing.steps += 1
        self._step_cost = self._clock.read() - start
        if trainer.micro_batch < micro_batch:
            yield Notice("Memory ran short, so training goes on in smaller pieces.")
        return True

    def _fraction(self) -> float:
        plan, steps = self._standing.plan, self._standing.steps
        if plan.seconds is None:
            return steps / (plan.steps or 1)
        # The last step and the last check must also fit.
        usable = max(plan.seconds - 1.2 * self._check_cost - 2 * self._step_cost, plan.seconds / 2)
        return max(self._clock.read() / usable, steps * plan.batch / plan.most_tokens)

    def _own_checks(self) -> list[Check]:
        """Those of earlier runs would make a run's restart look like a plateau."""
        standing = self._standing
        return [check for check in standing.curve if check.seconds > standing.earlier_seconds]

    def _is_overfitting(self) -> bool:
        standing = self._standing
        recent = self._own_checks()[-4:]
        return (
            standing.plan.steps is None
            and standing.steps * standing.plan.batch > 4 * self._subject.supply
            and len(recent) == 4
            and all(
                check.held_out > max(1.05 * standing.best, 1.2 * check.training) for check in recent
            )
            and recent[-1].held_out > recent[0].held_out
        )

    def _progress(self) -> Progress:
        standing, fraction, now = self._standing, min(self._fraction(), 1.0), self._clock.read()
        left = now * (1 - fraction) / max(fraction, 1e-9)
        if standing.plan.seconds is not None:
            left = (
                min(left, max(0.0, standing.plan.seconds - now))
                if fraction
                else standing.plan.seconds
            )
        return Progress(fraction, left, standing.earlier_steps + standing.steps)

    def _is_check_due(self) -> bool:
        plan, steps = self._standing.plan, self._standing.steps
        if steps == 1 and not self._subject.base:
            return True
        if plan.steps:  # No clock, so that the run repeats exactly.
            return steps % max(50, plan.steps // _CHECKS_A_RUN) == 0
        now = self._clock.read()
        length = now / self._fraction()
        gap = max(min(length / _CHECKS_A_RUN, 20.0), self._check_cost / _CHECK_SHARE)
        # A young model improves so fast that it is worth an early look.
        early = max(3 * self._checked_at, 10 * self._check_cost, 1.0)
        return now > self._checked_at + min(gap, early, length / 2)

    def _watch_losses(self) -> Iterator[TrainingEvent]:
        losses = self._trainer.take_losses()
        if not losses:
            return
        if not fmean(losses) < 2 * self._lowest_loss + 2:  # A NaN fails this too.
            yield self._rescue()
            return
        self._lowest_loss = min(self._lowest_loss, fmean(losses))
        self._losses += losses

    def _rescue(self) -> Notice:
        standing = self._standing
        standing.rate_scale /= 2
        if standing.rate_scale < 0.5**_MOST_RESCUES:
            raise UnderstudyError("Training kept going wrong, even at a very low rate.")
        self._trainer.restore(self._good)
        return Notice("Training became unstable, so it went back a little and goes on more gently.")

    def _check(self, ended: bool = False, hurried: bool = False) -> Iterator[TrainingEvent]:
        standing, subject, trainer = self._standing, self._subject, self._trainer
        yield from self._watch_losses()
        start = self._clock.read()
        passes = standing.tokens / subject.supply
        score = yield from self._score(_HUMBLER if passes > 3 and not subject.base else (1.0,))
        if not (score < 3 * standing.best + 3 and self._is_sound()):
            yield self._rescue()
            score = yield from self._score((1.0,))
        self._good = _copied(trainer.state)
        training = fmean(self._losses[-64:]) / math.log(2) if self._losses else score
        if not subject.base:  # A base takes so few steps that their mean would leap about.
            self._losses.clear()
        seconds = standing.earlier_seconds + start
        scores = [(c.seconds - standing.earlier_seconds, c.held_out) for c in self._own_checks()]
        verdict = verdicts.verdict([*scores, (start, score)], training, passes, ended)
        standing.curve += (Check(seconds, training, score, verdict),)
        yield standing.curve[-1]
        if not hurried:
            yield self._keeper.sample(trainer.average, seconds)
        self._checked_at = self._clock.read()
        self._check_cost = self._checked_at - start

    def _score(self, scales: Sequence[float]) -> Generator[TrainingEvent, None, float]:
        return self._keeper.consider(self._trainer.average, self._progress(), scales)

    def _is_sound(self) -> bool:
        return all(tensor.sum().isfinite() for tensor in self._trainer.state.values())

    def _end(self, finished: bool) -> Iterator[TrainingEvent]:
        standing, path = self._standing, self._subject.path
        taught = finished and self._is_taught()
        if not finished:
            # The checkpoint must not know of the extra check, or resuming would not be exact.
            try:
                yield from self._autosave.insist(self._save_checkpoint, self._progress())
            except UnderstudyError as error:
                yield Notice(str(error))
        yield from self._check(ended=True, hurried=not finished)
        standing.seconds, standing.finished = self._clock.read(), finished
        yield from self._save_ended()
        if taught:
            yield Notice("Finished early, because this text has no more to teach.")
        if finished and self._keeper.best is self._earlier_best:
            yield Notice("Training did not beat the model that it began with, so that one is kept.")
        yield Trained(
            name=path.stem,
            path=path,
            seconds=standing.earlier_seconds + standing.seconds,
            steps=standing.earlier_steps + standing.steps,
            tokens=standing.tokens,
            bits_per_byte=standing.best,
            verdict=standing.curve[-1].verdict,
        )

    def _is_taught(self) -> bool:
        plan = self._standing.plan
        used_up = self._standing.steps * plan.batch >= plan.most_tokens
        return plan.steps is None and (used_up or self._is_overfitting())

    def _save_running(self) -> Iterator[Notice]:
        save_model = partial(self._keeper.save_model, "running")
        return self._autosave.attempt(self._save_checkpoint, save_model, self._keeper.save_samples)

    def _save_ended(self) -> Iterator[Notice | Progress]:
        keeper, is_finished = self._keeper, self._standing.finished
        status: Status = "finished" if is_finished else "stopped"

        def save() -> None:
            keeper.save_model(status)
            if is_finished:  # Only now, because this drops the weights from the checkpoint.
                keeper.save_checkpoint({})
            keeper.save_samples()

        try:
            yield from self._autosave.insist(save, self._progress())
        except UnderstudyError as error:
            keeper.save_model(status)  # The run has failed only if this does.
            yield Notice(str(error))

    def _save_checkpoint(self) -> None:
        self._standing.seconds = self._clock.read()
        self._keeper.save_checkpoint(self._trainer.state if self._is_sound() else self._good)
