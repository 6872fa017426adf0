"""Make the docs' pictures by the commands that stand above them: `python docs/draw.py [FOLDER]`."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

DOCS = Path(__file__).parent
PAGES = ("gallery.md", "parameters.md")


def draw(page: Path, folder: Path) -> None:
    text = page.read_text("utf-8")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(DOCS.parent / "sample_data", scratch, dirs_exist_ok=True)
        for script in re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            subprocess.run(
                ["bash", "-ec", script], cwd=scratch, env=os.environ | {"PATH": path}, check=True
            )
        for name in re.findall(r"\]\(pictures/(.*?)\)", text):
            shutil.copy(Path(scratch, name), folder)


if __name__ == "__main__":
    for page in PAGES:
        draw(DOCS / page, Path(sys.argv[1]) if sys.argv[1:] else DOCS / "pictures")
