"""A file is written all at once, or not at all."""

import os

import pytest

from fasttree.runtime.files import replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


def write(path, error=None):
    with replacing(path) as temporary:
        temporary.write_text(temporary.name)
        if error:
            raise error


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_only_the_old_file(error, tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(error):
        write(tmp_path / "out", error)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix_only
def test_links_and_permissions_stay(tmp_path):
    target, link = tmp_path / "target", tmp_path / "out.csv.gz"
    target.touch(0o600)
    link.symlink_to(target)
    write(link)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("out.csv.gz", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, target]


@posix_only
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as temporary:
        assert temporary.is_fifo()


def test_errors_name_the_callers_path(tmp_path):
    with pytest.raises(FileNotFoundError, match="out"):
        write(tmp_path / "absent" / "out")
    with pytest.raises(IsADirectoryError):
        write(tmp_path)
