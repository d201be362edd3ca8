"""pip builds the agent from a wheel, an sdist or a git URL, and the result works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
AGENT = "pex/agent/libpexagent.so"
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "*.so", "__pycache__")
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
PROGRAM = "def leaf(): pass\nfor _ in range(7): leaf()"


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
    environment |= {"PEXPLORE_LIBRARY": str(cwd / "library"), "GIT_CONFIG_GLOBAL": os.devnull}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the checkout, since a build writes beside its sources."""
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=NOT_SOURCE)


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_installs(source, tmp_path):
    run(sys.executable, "-c", "from setuptools.build_meta import build_sdist; build_sdist('..')", cwd=source)
    (sdist,) = tmp_path.glob("*.tar.gz")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, sdist, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")

    assert re.fullmatch(r"pexplore-[^-]+-py3-none-linux_\w+\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    modules = {str(path.relative_to(source)) for path in source.glob("pex/**/*.py")}
    assert modules | {AGENT, "pex/py.typed"} <= files
    others = [name for name in files if not name.startswith("pex/") or name.endswith((".c", ".h", ".S"))]
    assert sorted(name.partition(".data/")[2] for name in others) == ["scripts/pex", "scripts/pexplore"]
    check_install(wheel, source, tmp_path)


@pytest.mark.slow
def test_a_git_url_installs(source, tmp_path):
    shutil.copy(ROOT / ".gitignore", source)
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "All", cwd=source)

    check_install(f"git+{source.as_uri()}", source, tmp_path)


def check_install(requirement, source, folder):
    """Installs in a new environment, removes the sources, and profiles a program with what is left."""
    definitions = {path.name: path.read_text() for path in (source / "definitions").iterdir()}
    commands, packages = new_environment(folder)
    run(commands / "python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder)
    shutil.rmtree(source)

    assert run(commands / "python", "-c", "import pex; print(*pex.__path__)", cwd=folder) == f"{packages}/pex\n"
    assert {path.name: path.read_text() for path in packages.glob("pex/definition/shipped/*")} == definitions

    dynamic_section = run("readelf", "--dynamic", packages / AGENT, cwd=folder)
    assert "libc.so" in dynamic_section
    assert re.findall("libpython|RPATH|RUNPATH", dynamic_section) == []

    run(commands / "pex", "run", "CALLTREE", "--", sys.executable, "-c", PROGRAM, cwd=folder)
    report = json.loads(run(commands / "pexplore", "report", "--tree", "--format", "json", cwd=folder))
    assert [row["calls"] for row in report["rows"] if row["procedure"] == "leaf"] == [7]
    run(commands / "pex", "view", "--no-open", "--output", "page.html", cwd=folder)
    assert all(part in (folder / "page.html").read_text() for part in ('modules["views/flame.js"]', "--accent:"))


def new_environment(folder):
    """It borrows this one's packages. Their own .pth files are not read, so the editable pex stays out of sight."""
    environment = folder / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment, cwd=folder)
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    return environment / "bin", packages
