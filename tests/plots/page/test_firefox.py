"""A smoke test in Firefox, which has WebGL only on a display. The page reports on itself."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PROBE = """<script type="module">
try {
  await import("main");
  const { camera, drawNow, redraw } = await import("map");
  const text = (selector) => document.querySelector(selector).textContent;
  document.querySelector("#legend .class").click();
  redraw();
  drawNow();
  const gl = document.getElementById("points").getContext("webgl");
  const [x, y] = camera.projectors().map((project) => project(0));
  const pixel = new Uint8Array(4);
  gl.readPixels(x, camera.height - y, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
  dump(`\\nPAGE ${JSON.stringify([text("#count"), text(".marker bdi"), [...pixel]])}\\n`);
} catch (error) {
  dump(`\\nPAGE ${JSON.stringify([String(error)])}\\n`);
}
</script>"""


@pytest.mark.skipif(
    not ((FIREFOX and shutil.which("xvfb-run")) or os.environ.get("CI")),
    reason="needs Firefox and xvfb-run on PATH",
)
def test_firefox_draws_the_map_and_tells_of_a_class(tsne):
    tsne("explain", "iris.csv", "--by", "species", "--plot", "map.html")
    with (page := Path("map.html").absolute()).open("a") as file:
        file.write(PROBE)
    Path("profile").mkdir()
    Path("profile/user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);')
    command = [FIREFOX, "--offline", "--no-remote", "--profile", "profile", page.as_uri()]
    with subprocess.Popen(
        ["xvfb-run", "--auto-servernum", "timeout", "90", *command],
        stdout=subprocess.PIPE,
        text=True,
    ) as display:
        report = next((line for line in display.stdout if line.startswith("PAGE ")), "PAGE []")
        # xvfb-run stops the display once its command has ended.
        for child in psutil.Process(display.pid).children():
            if child.name() == "timeout":
                child.terminate()
        display.communicate()
    count, marker, pixel = json.loads(report.removeprefix("PAGE "))
    assert count == "50 chosen" and marker.startswith("low petal_")
    assert pixel[0] < 150 < pixel[2]  # Blue, or a rim of it.
