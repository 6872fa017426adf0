"""Real pipes, terminals and signals."""

import os
import re
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tsne_cli.plots.palette import COLORS, rgb

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes and signals")

QUICK = ("-q", "-n", 20)
ENDLESS = ("embed", "digits.npy", "-n", 10**8)


def shell(tsne, script):
    command = script.replace("tsne embed", f"'{tsne.path}' embed -q -n 20")
    return subprocess.run(
        ["bash", "-ec", command], capture_output=True, check=True, timeout=60
    ).stdout


@pytest.mark.parametrize("name", ["iris.csv", "digits.npy"])
@pytest.mark.parametrize(
    "script",
    [
        "cat {} | tsne embed -",
        "tsne embed - < {}",
        "tsne embed /dev/stdin < {}",
        "tsne embed <(cat {})",
        "tsne embed {} -o /dev/stdout",
        "tsne embed {} -o >(cat) | cat",
    ],
)
def test_a_pipe_gives_the_same_bytes_and_no_files(tsne, script, name):
    before = tsne.files()
    assert shell(tsne, script.format(name)) == tsne("embed", name, *QUICK, "-o", "-").stdout
    assert tsne.files() == before


def test_named_pipes_are_read_and_written_directly(tsne):
    piped = shell(tsne, "mkfifo in out; cat iris.csv > in & cat out & tsne embed in -o out; wait")
    assert piped == tsne("embed", "iris.csv", *QUICK, "-o", "-").stdout
    assert Path("out").is_fifo()


def test_a_redirection_that_appends_keeps_what_was_there(tsne):
    shell(tsne, "echo first > log; tsne embed iris.csv -o /dev/stdout >> log")
    assert Path("log").read_text().startswith("first\nspecies,")


def test_stdin_is_left_alone_without_a_dash(tsne):
    assert shell(tsne, "echo unread | { tsne embed iris.csv --no-plot; cat; }") == b"unread\n"


def test_a_replaced_file_keeps_its_mode_and_its_links(tsne):
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    tsne("embed", "iris.csv", *QUICK, "-o", "link.csv", "--no-plot")
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").read_text().startswith("species,")
    assert stat.S_IMODE(Path("real.csv").stat().st_mode) == 0o600


def test_a_closed_pipe_ends_quietly(tsne):
    reader, writer = os.pipe()
    os.close(reader)
    result = tsne("embed", "iris.csv", *QUICK, "-o", "-", stdout=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert result.stderr == ""


def test_a_write_that_fails_midway_leaves_the_earlier_file(tsne):
    import resource

    Path("iris.tsne.csv").write_text("earlier")
    message = tsne.error(
        "iris.csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert "Cannot write iris.tsne.csv" in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_by_that_signal(tsne, number):
    before = tsne.files()
    with tsne.start(*ENDLESS, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Optimising" in line)
        process.send_signal(number)
        assert process.wait(1) == -number
        assert process.stderr.read() == ""
    assert tsne.files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_the_earlier_file_and_no_other(tsne, number):
    Path("iris.tsne.csv").write_text("earlier")
    before = tsne.files()
    script = f"""
import signal, tsne_cli.cli.main, tsne_cli.data.write
def interrupted(stream, *_):
    stream.write(b"half")
    stream.flush()
    signal.raise_signal({int(number)})
tsne_cli.data.write.write_embedding = interrupted
tsne_cli.cli.main.run()
"""
    result = subprocess.run([sys.executable, "-c", script, "embed", "iris.csv", "-q"], timeout=60)
    assert result.returncode == -number
    assert tsne.files() == before
    assert Path("iris.tsne.csv").read_text() == "earlier"


def on_terminal(tsne, *arguments, stdout=None, command="embed", **environment):
    """All that a run shows on a terminal."""
    screen, device = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    shown = b""
    with tsne.start(command, *arguments, stdout=stdout or device, stderr=device, env=environment):
        os.close(device)
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return shown.decode()


def test_a_terminal_shows_bars_time_left_and_kl_and_changes_no_byte(tsne):
    with Path("map.csv").open("wb") as output:
        shown = on_terminal(tsne, "digits.npy", "-o", "-", stdout=output)
    assert re.search(r"Optimising.*━.*\d+%.*\d\d:\d\d.*KL 0\.[678]\d", shown)
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
    assert Path("map.csv").read_bytes() == tsne("embed", "digits.npy", "-o", "-").stdout


def test_no_colour_or_animation_under_no_color_or_off_a_terminal(tsne):
    shown = on_terminal(tsne, "iris.csv", "--no-plot", NO_COLOR="1")
    logged = tsne("embed", "iris.csv", "--no-plot", env=os.environ | {"FORCE_COLOR": "1"}).stderr
    for text in (shown, logged):
        assert "150 rows" in text
        assert "\x1b" not in text


def test_binary_output_is_kept_off_a_terminal(tsne):
    assert "NPY is binary" in on_terminal(tsne, "iris.csv", "-o", "-", "--format", "npy")


def test_the_summary_on_a_terminal_ends_with_a_preview_in_the_labels_colours(tsne):
    shown = on_terminal(tsne, "iris.csv", "--no-plot", COLORTERM="truecolor")
    preview = shown[shown.rindex("Wrote") :].splitlines()[2:]
    assert [line.count("▀") for line in preview] == [36] * 18
    for color in COLORS[:3]:
        assert any(";2;{};{};{}".format(*rgb(color)) in line.rpartition("▀")[0] for line in preview)
    assert "versicolor" in preview[1]


def test_a_batch_shows_a_bar_for_all_files_and_one_for_each(tsne):
    Path("[red]x.npy").write_bytes(Path("digits.npy").read_bytes())
    shown = on_terminal(tsne, ".", "--no-plot", "-n", 3000, command="batch")
    assert re.search(r"Embedding.*━.*\d/3", shown)
    assert re.search(r"\[red\]x.npy.*━.*\d+%.*optimising", shown)
