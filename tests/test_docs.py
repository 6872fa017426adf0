import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_commands_in_the_docs_make_their_pictures(tmp_path):
    result = subprocess.run([sys.executable, ROOT / "docs/draw.py", tmp_path], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    kept = {path.name: path for path in (ROOT / "docs/pictures").iterdir()}
    from_benchmarks = {"time-by-rows.png", "global-weight.png"}
    assert kept.keys() - {path.name for path in tmp_path.iterdir()} == from_benchmarks
    for path in tmp_path.iterdir():
        with Image.open(path) as made, Image.open(kept[path.name]) as shown:
            assert made.width == pytest.approx(shown.width, rel=0.05), path.name


def test_the_readmes_examples_run_in_order(tmp_path):
    draw = runpy.run_path(ROOT / "docs/draw.py")
    script = draw["script_of"]((ROOT / "README.md").read_text("utf-8"))
    # This environment stands in for the install, and these are the tests.
    script, installs = re.subn(r"python3\.14 -m venv .* && |\.venv/bin/pytest", "", script)
    assert installs == 3
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/bin").symlink_to(sysconfig.get_path("scripts"))
    (tmp_path / "sample_data").mkdir()
    for name in ("README.md", "iris.csv", "digits.npy", "digits_labels.npy"):
        shutil.copy(ROOT / "sample_data" / name, tmp_path / "sample_data")
    draw["run"](script, tmp_path)
    assert (tmp_path / "sample_data/iris.tsne.pdf").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
