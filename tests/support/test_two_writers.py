"""Of two writers of one output, one wins whole and the other is told."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import pytest

import nilmtk_mc_cli
from nilmtk_crf.support.files import reserving, whole_file
from nilmtk_mc.chaining.cache import Entry
from nilmtk_mc.commands.demo import EXPERIMENT_TEXT
from nilmtk_mc.user_files.writing import check_output

fcntl = pytest.importorskip("fcntl")


def write(path, text):
    with whole_file(path) as scratch:
        scratch.write_text(text)


def as_another_run(work, *arguments):
    return Context().run(reserving()(work), *arguments)


def test_a_second_writer_is_told_and_leaves_the_first_alone(tmp_path):
    with whole_file(out := tmp_path / "out") as scratch:
        scratch.write_text("first")
        with pytest.raises(BlockingIOError, match="out is being written by another run"):
            write(out, "second")
    assert out.read_text() == "first"
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_output_is_reserved_from_its_check_to_the_end_of_the_run(tmp_path, overwrite):
    out, link = tmp_path / "new" / "out", tmp_path / "link"
    link.symlink_to(out.parent)
    with reserving():
        check_output(out, overwrite)
        reserving()(check_output)(out, overwrite)  # a step of the same run
        for spelling in (out, link / "out"):
            with pytest.raises(BlockingIOError):
                as_another_run(check_output, spelling, overwrite)
        write(out, "first")
    as_another_run(check_output, out, True)
    assert list(out.parent.iterdir()) == [out]


def test_a_run_that_writes_nothing_leaves_no_folder(tmp_path):
    as_another_run(check_output, tmp_path / "a" / "b" / "out", False)
    assert not list(tmp_path.iterdir())


def test_of_many_racing_runs_exactly_one_writes(tmp_path):
    def race(out, text):
        try:
            with reserving():
                check_output(out, overwrite=False)
                write(out, text)
        except BlockingIOError, FileExistsError:
            return None
        return text

    with ThreadPoolExecutor(8) as threads:
        for round_ in range(20):
            out = tmp_path / str(round_) / "out"
            winners = list(filter(None, threads.map(race, [out] * 8, "abcdefgh")))
            assert winners == [out.read_text()]


def test_a_killed_run_holds_nothing(tmp_path):
    out = tmp_path / "out"
    if not (child := os.fork()):
        try:
            with reserving():
                check_output(out, overwrite=False)
                with whole_file(out):
                    os._exit(0)
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    assert len(list(tmp_path.iterdir())) == 3
    with reserving():
        check_output(out, overwrite=False)
        write(out, "next")
    assert list(tmp_path.iterdir()) == [out]


def test_without_locks_no_scratch_file_is_swept(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with whole_file(out := tmp_path / "out") as scratch:
        scratch.write_text("slower")
        write(out, "faster")
    assert out.read_text() == "slower"


def test_a_cache_entry_that_another_run_is_writing_is_left_to_it(tmp_path):
    with whole_file(path := tmp_path / "entry.zip") as scratch:
        scratch.write_text("theirs")
        Entry(path).write([1])
    assert path.read_text() == "theirs"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("train in.csv model", "model/nilmtk-mc-model.zip"),
        ("disaggregate model in.csv out.csv", "out-kwh.csv"),
        ("convert csv in.csv out.h5", "out.h5"),
        ("run in.yaml", "in-results/metrics.csv"),
        ("demo --output demo", "demo/report.html"),
    ],
)
def test_a_command_stops_at_an_output_that_another_run_holds(
    tmp_path, monkeypatch, capsys, command, output
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").touch()
    (tmp_path / "in.yaml").write_text(EXPERIMENT_TEXT)
    with reserving():
        check_output(output, overwrite=True)
        assert Context().run(nilmtk_mc_cli.main, [*command.split(), "--overwrite"]) == 1
    assert f"{output} is being written by another run" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "in.yaml"}
