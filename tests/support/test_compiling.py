import numba
import pytest

from nilmtk_crf.support.compiling import kernel, vectorised_kernel


def double(x):
    return 2 * x


@pytest.mark.parametrize("decorator", [kernel, vectorised_kernel])
def test_machine_code_is_kept_where_a_folder_can_be_written(decorator, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert decorator(double).stats.cache_path.startswith(str(tmp_path))


def test_kernels_run_where_no_folder_can_be_written(monkeypatch):
    def read_only(*args, **kwargs):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("os.makedirs", read_only)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(double)
    assert kernel(double)(21) == 42
