"""Which executables and libraries count as the application's own."""

import pytest

from pex.runtimes.table import is_system_image


@pytest.mark.parametrize(
    ("path", "is_system"),
    [
        ("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", True),
        ("/usr/bin/sqlite3", False),
        ("venv/lib/python3.13/site-packages/numpy.libs/libopenblas.so", True),
        ("conda/lib/libsqlite3.so.3.54.1", True),
        ("conda/bin/sqlite3", False),
        ("project/lib/libpay.so", False),
        ("project/lib/libgfortran.so.5", True),
    ],
)
def test_installed_libraries_are_system_code(tmp_path, path, is_system):
    for folder in ("conda/conda-meta", "conda/lib", "conda/bin", "project/lib"):
        (tmp_path / folder).mkdir(parents=True)
    assert is_system_image(str(tmp_path / path)) is is_system
