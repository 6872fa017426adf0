"""Make the docs' pictures by the commands that stand above them: `python docs/draw.py [FOLDER]`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

DOCS = Path(__file__).parent
PYTHON = shlex.quote(sys.executable)
PAGES = ("tutorial.md", "explain.md", "samples.md", "gallery.md", "parameters.md", "python.md")


def script_of(text: str) -> str:
    """A page's shell and Python examples, in order, as one shell script."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return "".join(
        code if kind == "sh" else f"{PYTHON} <<'END'\n{code}END\n" for kind, code in blocks
    )


def run(script: str, folder: str | Path) -> None:
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    command = ["bash", "-eo", "pipefail", "-c", script]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)


def draw(page: Path, folder: Path) -> None:
    text = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(DOCS.parent / "sample_data", scratch, dirs_exist_ok=True)
        run(script_of(text), scratch)
        for name in re.findall(r"\]\(pictures/(.*?)\)", text):
            shutil.copy(Path(scratch, name), folder)


if __name__ == "__main__":
    for page in PAGES:
        draw(DOCS / page, Path(sys.argv[1]) if sys.argv[1:] else DOCS / "pictures")
