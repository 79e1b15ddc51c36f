from tests.benchmarks.kills import survive_kills


def test_what_was_saved_opens_after_a_kill(tmp_path):
    assert survive_kills(2, tmp_path / "draft.txt") >= 2
