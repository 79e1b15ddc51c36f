"""Times llama.cpp. It runs in the Python that has llama-cpp-python, and so imports nothing of ours.

With no arguments it prints the instructions that its build uses.
"""

import ctypes
import os
import sys
import time
from pathlib import Path

import llama_cpp


def quantised(file: Path, kind: str) -> Path:
    small = file.with_suffix(f".{kind}.gguf")
    if not small.exists():
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        paths = os.fsencode(file), os.fsencode(small)
        if llama_cpp.llama_model_quantize(*paths, ctypes.byref(settings)):
            sys.exit(f"Could not quantise {file}")
    return small


def speeds(file: Path, prompt: int, tokens: int, threads: int, flash_attention: bool):
    """Tokens a second: reading a prompt, and then a token at a time with no sampling."""
    model = llama_cpp.Llama(
        str(file),
        n_ctx=prompt + tokens,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=flash_attention,
        verbose=False,
    )
    model.eval([100])
    model.reset()
    start = time.perf_counter()
    model.eval(range(100, 100 + prompt))
    middle = time.perf_counter()
    for token in range(200, 200 + tokens):
        model.eval([token])
    return prompt / (middle - start), tokens / (time.perf_counter() - middle)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(llama_cpp.llama_print_system_info().decode())
    else:
        file = quantised(Path(sys.argv[1]), sys.argv[2])
        runs = [speeds(file, *map(int, sys.argv[3:]), flash) for flash in (False, True)]
        print(*map(max, zip(*runs, strict=True)))
