"""The commands that the manual shows work, in the order in which each page gives them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import PEX, Pex
from tests.runtimes.native.toolchain import need
from tests.zos.made import NIGHT

ROOT = Path(__file__).resolve().parent.parent
PAYROLL = """
#include <stdio.h>
#include <unistd.h>
int main(int count, char **arguments) {
    for (volatile long turn = 0; turn < 20000000; turn++) continue;
    return count > 1 ? pause() : puts(arguments[0]) < 0;
}
"""
APP = "def pay(n): return sum(range(n))\nprint(pay(500_000))\n"
TUTORIAL = ROOT / "docs" / "tutorial.md"
NOT_OURS = re.compile(r"^(scripts/|pip |pipx |git |cd ).*| (&&|\|) (snakeviz|flamegraph\.pl|go tool|less)\b.*")


def commands_of(page):
    """Without those that install pex, and without the other tools that read its output."""
    text = page.read_text()
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]
    lines += re.findall(r"^\$ (.*)", text, re.MULTILINE)
    return [command for line in lines if (command := NOT_OURS.sub("", line))]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if commands_of(page)]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory):
    """The files and collections that the examples take for granted."""
    compiler = need("gcc")
    pex = Pex(tmp_path_factory.mktemp("manual"))
    for folder in ("build", "dist", "definitions", "fleet", "jobs"):
        (pex.cwd / folder).mkdir()
    for name, text in {"payroll.c": PAYROLL, "app.py": APP, "payroll.py": APP, "hot.sql": "SELECT * FROM jobs"}.items():
        (pex.cwd / name).write_text(text)
    (pex.cwd / "orders.py").write_text(re.search(r"```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL).group(1))
    (pex.cwd / "night.smf").write_bytes(b"".join(NIGHT))
    subprocess.run([compiler, "-g", "-o", "payroll", "payroll.c"], cwd=pex.cwd, check=True)
    for name, definition in (("NIGHTLY", "CALLTREE"), ("TRACE", "CALLTRACE")):
        pex("run", definition, "--quiet", "--name", name, "--", sys.executable, "app.py")
    nightly = pex.library / "collections" / "NIGHTLY.pex"
    for copy in (nightly.with_stem("TONIGHT"), pex.cwd / "fleet" / "a.pex", pex.cwd / "fleet" / "b.pex"):
        shutil.copy2(nightly, copy)
    return pex.cwd.parent


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(pex, namespace, belongings, page):
    shutil.copytree(belongings, pex.cwd.parent, dirs_exist_ok=True)
    script = "\n".join(["./payroll waits >/dev/null 2>&1 &", *commands_of(page)]).replace("--pid 4711", "--pid $!")
    script = re.sub(r"--fail-over \d+", r"\g<0> || [ $? = 1 ]", script)  # Noise may fail a gate.
    environment = {"PATH": f"{Path(PEX).parent}:{pex.env['PATH']}", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    result = pex.plainly("bash", "-exc", script, env=environment)
    assert result.returncode == 0, result.stderr


def test_the_tutorial_finds_its_bottleneck(pex, belongings):
    shutil.copytree(belongings, pex.cwd.parent, dirs_exist_ok=True)
    environment = {"PATH": f"{Path(PEX).parent}:{pex.env['PATH']}"}
    result = pex.plainly("bash", "-ec", "\n".join(commands_of(TUTORIAL)), env=environment)
    assert result.returncode == 0, result.stderr
    hottest_statement = r"source\n.* is_known  orders.py:10 +return customer in customers\n"
    largest_change = r"procedure\n *-.* is_known  orders.py:9\n"
    for first_row in (hottest_statement, largest_change):
        assert re.search(first_row, result.stdout)
        assert re.search(first_row, TUTORIAL.read_text())


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {target}#{anchor}"
