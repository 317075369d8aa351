import io
import json
import zipfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from nilmtk_crf import LinearChainCRFDisaggregator as CRF
from nilmtk_crf.support import saving
from nilmtk_crf.support.files import whole_file
from nilmtk_mc import MCNILM
from tests.helpers import fitted, home, predict


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members, comment = (
            {name: archive.read(name) for name in archive.namelist()},
            archive.comment,
        )
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        archive.comment = comment


@pytest.fixture
def saved(tmp_path):
    fitted(CRF({}), home(200)).save_model(tmp_path)
    return tmp_path / saving.MODEL_FILE


def test_cut_off_or_damaged_models_are_refused_by_name(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = predict(CRF({"pretrained_model_path": saved.parent}), home(50))
    for length in (0, 10, len(content) // 2, len(content) - 1):
        saved.write_bytes(content[:length])
        with pytest.raises(ValueError, match=f"{saved} is (cut off|damaged)"):
            CRF({}).load_model(saved.parent)
    for position in rng.integers(len(content), size=200):
        saved.write_bytes(
            content[:position] + bytes([content[position] ^ 9]) + content[position + 1 :]
        )
        try:
            model = CRF({"pretrained_model_path": saved.parent})
        except ValueError as error:
            assert str(saved) in str(error)
        else:  # the byte was zip padding or a date
            assert_frame_equal(predict(model, home(50)), expected)


def test_edited_newer_missing_and_other_models_are_refused_by_name(saved):
    with pytest.raises(ValueError, match="holds a LinearChainCRFDisaggregator, not a MCNILM"):
        MCNILM({}).load_model(saved.parent)
    rewrite(saved, lambda m: m.update({"tree.json": m["tree.json"].replace(b"60.0", b"30.0")}))
    with pytest.raises(ValueError, match="was edited"):
        CRF({}).load_model(saved.parent)
    rewrite(saved, lambda m: m.update({"tree.json": json.dumps({"format_version": 99})}))
    with pytest.raises(ValueError, match="format version 99"):
        CRF({}).load_model(saved.parent)
    with pytest.raises(FileNotFoundError, match=r"no saved model in .*nowhere"):
        CRF({"pretrained_model_path": saved.parent / "nowhere"})


def test_loading_runs_no_pickle(saved, monkeypatch):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], dtype=object))
    rewrite(saved, lambda members: members.update({"0.npy": buffer.getvalue()}))
    monkeypatch.setattr(saving, "_checksum", lambda members: zipfile.ZipFile(saved).comment)
    with pytest.raises(ValueError, match="allow_pickle"):
        CRF({}).load_model(saved.parent)


def test_saving_keeps_other_files_and_a_bad_path_fails_before_training(saved):
    notes = saved.with_name("notes.txt")
    notes.write_text("mine")
    fitted(MCNILM({"max_length": 1, "save-model-path": saved.parent}))
    assert sorted(saved.parent.iterdir()) == [saved, notes]
    model = CRF({"save_model_path": notes / "model"})
    with pytest.raises(NotADirectoryError, match=r"notes\.txt is a file"):
        fitted(model)
    assert not hasattr(model, "appliances_")


def test_a_file_under_the_home_folder_goes_there(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with whole_file("~/notes.txt") as scratch:
        scratch.write_text("mine")
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]
