import os
from dataclasses import replace

import huggingface_hub
import pytest

from engine.bases import network
from engine.bases.catalogue import BASES
from tests.local_servers import Hub
from tests.tiny_bases import listing


@pytest.fixture
def hub(tiny_base, monkeypatch):
    """A hub on this computer, whose every repository holds the tiny base."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(network, "_BYTES_PER_STEP", 50_000)
    monkeypatch.setattr(network, "_FIRST_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    huggingface_hub.close_session()  # It reads the proxy settings once.
    with Hub(tiny_base) as hub:
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", f"http://{hub.address}")
        yield hub
    huggingface_hub.close_session()


@pytest.fixture
def tiny_gpt2(tiny_base, monkeypatch):
    """Puts the tiny base in the catalogue as `gpt2`."""
    monkeypatch.setitem(BASES, "gpt2", replace(BASES["gpt2"], files=listing(tiny_base)))
