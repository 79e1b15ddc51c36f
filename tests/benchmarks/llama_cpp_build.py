"""A build of llama.cpp that is fit to be compared with: one that uses all of this processor."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import torch

# torch's name for each set of instructions that speeds llama.cpp up, and then llama.cpp's.
INSTRUCTIONS = {
    "avx": "AVX",
    "avx2": "AVX2",
    "fma3": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX_VNNI",
    "avx512_f": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "amx_int8": "AMX_INT8",
    "neon": "NEON",
    "dot": "DOTPROD",
    "i8mm": "MATMUL_INT8",
}


def unused_instructions(system_info: str, capabilities: Mapping[str, object]) -> list[str]:
    used = re.findall(r"(\w+) = 1\b", system_info)
    return [
        name for key, name in INSTRUCTIONS.items() if capabilities.get(key) and name not in used
    ]


class LlamaCpp:
    def __init__(self, python: Path) -> None:
        self._command = [python, Path(__file__).with_name("llama_cpp_peer.py")]
        self.system_info = self._run()
        if unused := unused_instructions(self.system_info, torch.cpu.get_capabilities()):
            sys.exit(
                f"This llama.cpp was not built for this processor: it lacks {', '.join(unused)}."
            )

    def speeds(self, file: Path, kind: str, prompt: int, tokens: int) -> tuple[float, float]:
        """Reading and writing. It leaves out sampling, which Understudy's figure includes."""
        counts = prompt, tokens, torch.get_num_threads()
        reading, writing = map(float, self._run(file, kind, *map(str, counts)).split())
        return reading, writing

    def _run(self, *arguments) -> str:
        done = subprocess.run([*self._command, *arguments], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"llama.cpp did not run: {done.stderr.strip().splitlines()[-1]}")
        return done.stdout.strip()
