"""Rules about the source that import-linter cannot hold."""

import ast
import re
from pathlib import Path

from tsne_cli.cli.options import GROUP_OF

PACKAGE = Path(__file__).parent.parent / "tsne_cli"
NODES = [
    (path.relative_to(PACKAGE), node)
    for path in PACKAGE.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
]


def test_only_the_command_line_spells_a_flag():
    texts = [(path, node.value) for path, node in NODES if isinstance(node, ast.Constant)]
    spelling = {path.parts[0] for path, text in texts if re.search(r"(^|[ `(])--[a-z]", str(text))}
    assert spelling == {"cli"}


def test_every_option_that_a_message_mentions_exists():
    calls = [
        n for _, n in NODES if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "option"
    ]
    names = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    assert "sample" in names
    assert names <= GROUP_OF.keys()
