import pytest

from moce import InputError
from moce.io.atomic import new_folder, replace_file, replacing


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("ne")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_link_stays_a_link(tmp_path):
    (target := tmp_path / "a").write_text("old")
    (link := tmp_path / "link").symlink_to(target)
    replace_file(link, [b"n", b"ew"])
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_a_new_folder_appears_whole_and_is_never_overwritten(tmp_path):
    folder = tmp_path / "set"
    with pytest.raises(KeyboardInterrupt), new_folder(folder) as staging:
        (staging / "a").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with new_folder(folder) as staging:
        (staging / "a").touch()
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "a"]
    with pytest.raises(InputError, match="not empty"), new_folder(folder):
        pass
