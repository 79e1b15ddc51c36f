"""Chooses the device on which each of a writer's models decodes."""

from functools import cached_property

import torch

from engine.device import CPU, configure_cpu, gpu_fault
from engine.model.config import GPTConfig
from engine.probe import choose_device
from engine.writing.precision import is_faster_on

_MIN_GPU_PARAMETERS = 20_000_000  # A smaller model has written a page before a GPU has started.


class Placement:
    """Once the GPU has failed, everything goes to the CPU."""

    def __init__(self, wanted: str = "auto") -> None:
        configure_cpu()
        self.has_failed = False
        self._wanted = wanted
        self._notices: list[str] = []

    def device_for(self, config: GPTConfig) -> torch.device:
        if self.has_failed:
            return CPU
        if self._wanted != "auto":
            return self._device
        if config.num_parameters < _MIN_GPU_PARAMETERS or self._device == CPU:
            return CPU
        try:
            return self._device if is_faster_on(self._device, config) else CPU
        except Exception as error:
            self.fall_back(error, self._device)
            return CPU

    def fall_back(self, error: Exception, device: torch.device) -> None:
        """Give up a GPU, or raise the error if it is not a GPU's."""
        notice = gpu_fault(error, device)
        if not self.has_failed:
            self._notices.append(notice)
        self.has_failed = True

    def take_notices(self) -> list[str]:
        """Return what the user has not been told yet."""
        notices = self._notices
        self._notices = []
        return notices

    @cached_property
    def _device(self) -> torch.device:
        choice = choose_device(self._wanted)
        self._notices += choice.fallbacks
        return choice.device
