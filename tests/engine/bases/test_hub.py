"""A base that is named by its Hugging Face id."""

import shutil
from types import SimpleNamespace

import pytest

from engine.bases.catalogue import BASES
from engine.bases.download import download, find_remote
from engine.errors import UnderstudyError
from engine.library.base_usage import remove_base, stored_bases
from engine.library.export import export
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.settings import TrainingSettings
from engine.training.run import train
from tests.local_servers import COMMIT
from tests.tiny_bases import install_base, shard

ID = "Someone/tiny-1.0"
WEIGHTS = "model.safetensors"


@pytest.fixture
def folder(tiny_base, tmp_path):
    return shutil.copytree(tiny_base, tmp_path / "base")


def test_it_is_described_before_its_weights_are_fetched(hub):
    base = find_remote(ID)
    assert (base.title, base.licence, base.revision) == (ID, "mit", COMMIT)
    assert base.size == sum(len(hub.files[file.name]) for file in base.files)
    assert not hub.starts(WEIGHTS)
    assert stored_bases() == []


@pytest.mark.parametrize("shards", [(), ("a.safetensors", "b.safetensors")])
def test_it_is_the_base_that_its_folder_would_be_and_then_works_offline(hub, folder, shards):
    if shards:
        shard(folder, *shards)
    (folder / "modeling.py").touch()
    (folder / "other.safetensors").touch()
    hub.publish(folder)
    list(download(ID))
    fetched = {name for name, _ in hub.asked}
    assert fetched.isdisjoint(["modeling.py", "other.safetensors", "generation_config.json"])
    hub.server_close()
    assert list(download(ID.lower())) == []
    assert install_base(ID) == install_base(str(folder))


def test_a_model_gets_its_removed_base_back_and_names_it_in_an_export(hub, prose, tmp_path):
    list(download(ID))
    *_, trained = train(prose, "Tuned", TrainingSettings(steps=1, base=ID))
    remove_base(find_remote(ID).identity)
    hub.about["sha"] = 40 * "d"
    list(download(ID))
    assert find_remote(ID).revision == COMMIT
    assert load_model(trained.path).base.title == ID
    list(export(trained.path, tmp_path / "sent.understudy"))
    assert read_record(tmp_path / "sent.understudy").base == ID


def test_a_commit_that_is_gone_is_looked_up_anew(hub):
    hub.faults[WEIGHTS] = [lambda reply: reply.send(404)]
    with pytest.raises(UnderstudyError, match="HTTP 404"):
        list(download(ID))
    hub.about["sha"] = 40 * "d"
    assert find_remote(ID).revision == 40 * "d"


def test_a_folder_or_the_catalogue_needs_no_network(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ID).mkdir(parents=True)
    assert find_remote(ID) is None
    assert list(download(ID)) == []
    assert find_remote("huggingfacetb/smollm2-135m") is BASES["smollm2-135m"]
    with pytest.raises(UnderstudyError, match="no folder or downloaded base"):
        install_base("Someone/else")
    with pytest.raises(UnderstudyError, match="must be"):
        find_remote("../missing")
    assert not hub.asked


def test_a_copy_of_a_base_in_the_catalogue_is_that_base(hub, tiny_gpt2):
    assert find_remote(ID) is BASES["gpt2"]


def test_an_unsupported_model_costs_only_its_config(hub, folder):
    (folder / "config.json").write_text('{"model_type": "mamba"}')
    hub.publish(folder)
    with pytest.raises(UnderstudyError, match="architecture is mamba"):
        list(download(ID))
    assert [name for name, _ in hub.asked if name in hub.files] == ["config.json"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / WEIGHTS).unlink(), "has no model.safetensors"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer.json"),
        (lambda folder: shard(folder, "../a.safetensors"), "damaged or do not match"),
    ],
)
def test_a_repository_without_the_right_files_is_refused(hub, folder, spoil, cause):
    spoil(folder)
    hub.publish(folder)
    with pytest.raises(UnderstudyError, match=cause):
        find_remote(ID)


@pytest.mark.parametrize("name", ["tiny-1.0", "config.json", "tokenizer.json", WEIGHTS])
def test_a_damaged_reply_is_named_and_can_be_tried_again(hub, name):
    hub.faults[name] = [lambda reply: reply.send(200, reply.data[::-1])]
    with pytest.raises(UnderstudyError, match="was damaged"):
        list(download(ID))
    list(download(ID))
    assert find_remote(ID).is_downloaded


def test_a_missing_or_gated_repository_is_named(hub):
    hub.faults["tiny-1.0"] = [lambda reply: reply.send(401)]
    with pytest.raises(UnderstudyError, match="no model of that name"):
        find_remote(ID)
    hub.about["gated"] = "manual"
    with pytest.raises(UnderstudyError, match="accept its terms"):
        find_remote(ID)


def test_room_is_checked_before_the_weights_are_fetched(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(UnderstudyError, match="too full"):
        list(download(ID))
    assert not hub.starts(WEIGHTS)
