import os
import shutil
from pathlib import Path

import pytest
import torch

from engine.bases.catalogue import damaged_path, fingerprint, stored_path
from engine.bases.folder import read_folder
from engine.bases.store import ensure_base, open_base, store_base
from engine.errors import UnderstudyError
from engine.steps import run_to_end
from tests.tiny_bases import listing

FORMAT_1 = Path(__file__).parents[2] / "inputs" / "format-1" / "data"


@pytest.fixture
def base(tiny_base):
    return run_to_end(store_base(str(tiny_base)))


def test_a_folder_is_stored_whole_under_the_hash_of_its_files(tiny_base, base):
    assert base.identity == fingerprint(file.sha256 for file in listing(tiny_base))
    config, weights, _ = read_folder(tiny_base)
    stored_config, tensors = ensure_base(base)
    assert stored_config == config
    assert set(tensors) == {*weights, "tokenizer"}
    assert all(torch.equal(tensors[name], weights[name]) for name in weights)


def test_progress_rises_to_the_end_and_a_second_call_has_nothing_to_do(tiny_base):
    events = list(store_base(str(tiny_base)))
    shares = [event.done / event.total for event in events]
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert list(store_base(str(tiny_base))) == []


@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_closing_leaves_nothing_behind(tiny_base, home, share):
    steps = store_base(str(tiny_base))
    next(event for event in steps if event.done > share * event.total)
    steps.close()
    assert not list(home.glob("bases/*"))
    assert ensure_base(run_to_end(store_base(str(tiny_base))))


def test_a_second_job_waits_for_the_first(tiny_base):
    first = store_base(str(tiny_base))
    next(event for event in first if event.done > event.total / 2)
    second = store_base(str(tiny_base))
    assert next(second).done == 0
    assert run_to_end(first) == run_to_end(second)


def test_a_changed_folder_is_hashed_again(tiny_base, tmp_path):
    folder = shutil.copytree(tiny_base, tmp_path / "base")
    before = run_to_end(store_base(str(folder)))
    config = folder / "config.json"
    config.write_text(config.read_text().replace("5000.0", "6000.0"))
    os.utime(config, (1, 1))
    assert run_to_end(store_base(str(folder))).identity != before.identity


@pytest.mark.parametrize("junk", ["", "[]", '{"identity": "../other", "title": ""}'])
def test_a_damaged_memo_is_made_again(tiny_base, base, home, junk):
    [memo] = home.glob("base-folders/*")
    memo.write_text(junk)
    assert run_to_end(store_base(str(tiny_base))) == base


def test_a_base_of_format_1_is_read_a_tensor_at_a_time(home):
    shutil.copytree(FORMAT_1, home)
    [path] = home.glob("bases/*")
    with open_base(path.stem) as base:
        config, tokenizer = base.config, base.tokenizer
    with open_base(path.stem) as reader:
        assert list(reader.verify())[-1] == 1
        assert sum(reader.tensor(name).numel() for name in reader.names) == config.num_parameters
    assert tokenizer.decode(tokenizer.encode("A text").tolist()) == "A text"


def test_asking_for_a_weight_that_it_lacks_does_not_condemn_a_base(base):
    with open_base(base.identity) as reader, pytest.raises(KeyError):
        reader.tensor("head.weight")
    assert stored_path(base.identity).exists()


def test_a_base_that_fails_its_check_is_set_aside_until_it_is_stored_again(tiny_base, base):
    data = bytearray(stored_path(base.identity).read_bytes())
    data[len(data) // 2] ^= 1
    stored_path(base.identity).write_bytes(data)
    with (
        open_base(base.identity, base.title) as reader,
        pytest.raises(UnderstudyError, match="tiny-llama is damaged"),
    ):
        list(reader.verify())
    assert damaged_path(base.identity).exists()
    assert ensure_base(run_to_end(store_base(str(tiny_base))))
    assert not damaged_path(base.identity).exists()
