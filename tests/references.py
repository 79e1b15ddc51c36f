"""Checks of a model against transformers and llama.cpp, shared by tiny and real bases."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx2
import pytest
import torch

from engine.library.export import export
from engine.library.model_file import load_model
from tests.bundle.program import running, wait

TEXTS = (
    "It's 1908, and the  value of an object\n\n\tisn't its type.",
    "Всё смешалось в доме, naïve Ābele! 雪落在山上。🙂",
)


def tokens(tokenizer, text):
    return torch.from_numpy(tokenizer.encode(text)).long()[None]


@torch.no_grad()
def assert_transformers_agrees(folder, model, tokenizer, tolerance=1e-4):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    theirs, loading = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not loading["missing_keys"]
    for text in TEXTS:
        ids = tokens(tokenizer, text)
        if (folder / "tokenizer_config.json").exists():
            assert AutoTokenizer.from_pretrained(folder)(text).input_ids == ids[0].tolist()
        ids = ids[:, : model.config.context_length]
        torch.testing.assert_close(model(ids), theirs(ids).logits, atol=tolerance, rtol=1e-4)
    return theirs


def assert_hf_export_is_faithful(path, folder, tolerance=1e-4):
    list(export(path, folder, "hf"))
    saved = load_model(path)
    theirs = assert_transformers_agrees(folder, saved.model, saved.tokenizer, tolerance)
    assert theirs.config.max_position_embeddings == saved.model.config.context_length


def _require(program):
    if not shutil.which(program):
        pytest.skip(f"llama.cpp's {program} is not on the path")


@contextmanager
def llama_server(file):
    """Serves the file on this computer, and gives what posts a chat to one of its routes."""
    _require("llama-server")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = "llama-server", "-m", file, "--host", "127.0.0.1", "--port", str(port)
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def is_ready():
        with suppress(httpx2.TransportError):
            return client.get("health").is_success

    def post(route, chat, **options):
        messages = [{"role": role, "content": content} for role, content in chat]
        return client.post(route, json={"messages": messages, **options}).raise_for_status().json()

    with client, running(*command):
        wait(is_ready, seconds=60)
        yield post


def _llama(program, *arguments):
    _require(program)
    return subprocess.run([program, *map(str, arguments)], capture_output=True, check=True).stdout


@torch.no_grad()
def assert_llama_cpp_agrees(path, file, prompts):
    """Greedy output must be ours, but for a near tie, which 16-bit rounding may turn."""
    list(export(path, file, "gguf"))
    saved = load_model(path)
    for text in TEXTS:
        theirs = json.loads(_llama("llama-tokenize", "-m", file, "-p", text, "--ids", "--no-bos"))
        assert theirs == saved.tokenizer.encode(text).tolist()
    for prompt in prompts:
        written = _llama("llama-simple", "-m", file, "-n", 16, prompt)
        ids, rest = tokens(saved.tokenizer, prompt), written.partition(prompt.encode())[2]
        for _ in range(16):
            best = saved.model(ids)[0, -1].topk(2)
            close = best.indices[best.values > best.values[0] - 0.03].tolist()
            fitting = [each for each in close if rest.startswith(saved.tokenizer.token_bytes[each])]
            assert fitting, (prompt, written)
            rest = rest[len(saved.tokenizer.token_bytes[fitting[0]]) :]
            ids = torch.cat([ids, torch.tensor([fitting[:1]])], 1)
