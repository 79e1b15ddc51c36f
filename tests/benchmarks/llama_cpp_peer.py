"""Times llama.cpp. It runs in the Python that has llama-cpp-python, and so imports nothing of ours.

With no arguments it prints the instructions that its build uses.
"""

import ctypes
import os
import sys
import time
from pathlib import Path

import llama_cpp


def quantised(file: Path) -> Path:
    small = file.with_suffix(".q8.gguf")
    if not small.exists():
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0
        paths = os.fsencode(file), os.fsencode(small)
        if llama_cpp.llama_model_quantize(*paths, ctypes.byref(settings)):
            sys.exit(f"Could not quantise {file}")
    return small


def tokens_a_second(file: Path, tokens: int, threads: int, flash_attention: bool) -> float:
    """A token at a time, with no sampling."""
    model = llama_cpp.Llama(str(file), n_threads=threads, flash_attn=flash_attention, verbose=False)
    model.eval(range(100, 108))
    model.eval([100])
    start = time.perf_counter()
    for token in range(200, 200 + tokens):
        model.eval([token])
    return tokens / (time.perf_counter() - start)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(llama_cpp.llama_print_system_info().decode())
    else:
        file, tokens, threads = quantised(Path(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3])
        print(max(tokens_a_second(file, tokens, threads, each) for each in (False, True)))
