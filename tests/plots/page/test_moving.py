"""The mouse, fingers and keys."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tsne_cli.plots.palette import COLORS

# Counts the values that the script reads of the points and their classes, or sends to the GPU.
COUNT_WORK = """async () => {
    const [{ camera, redraw }, { state }] = [await import("map"), await import("state")];
    let count = 0;
    const watched = (array) =>
        new Proxy(array, { get: (own, key) => (count++, key === "own" ? own : own[key]) });
    const { bufferData } = WebGLRenderingContext.prototype;
    WebGLRenderingContext.prototype.bufferData = function (target, array, usage) {
        count += array.length;
        bufferData.call(this, target, array.own ?? array, usage);
    };
    camera.points = camera.points.map(watched);
    state.coloring.codes = watched(state.coloring.codes);
    const take = async () => {
        await new Promise(requestAnimationFrame);
        const taken = count;
        count = 0;
        return taken;
    };
    redraw();
    await take();
    return take;
}"""


def span(page):
    return page.place_of(9)[0] - page.place_of(0)[0]


def test_it_zooms_pans_and_resets(draw, grid):
    page = draw(grid)
    before, whole = page.place_of(15), span(page)
    page.drag(before, before + 40)
    assert page.place_of(15) == pytest.approx(before + 40, abs=1)
    page.zoom_in(300)
    assert span(page) > 1.5 * whole
    assert page.place_of(15) == pytest.approx(before + 40, abs=2)
    page.click("#reset")
    assert page.place_of(15) == pytest.approx(before)


def test_a_phone_has_a_wide_map_that_fingers_can_use(draw, grid):
    page = draw(grid, width=390, height=800, has_touch=True, is_mobile=True)
    box = page.locator("#map").bounding_box()
    assert box["width"] == 390 and box["height"] > 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.touchscreen.tap(*page.place_of(12))
    expect(page.locator("#row dd", has_text="cell13")).to_be_in_viewport()
    page.entry("cat").locator(".only").tap()
    assert page.shows(25, COLORS[2]) and page.shows(5, "#ffffff")
    whole, screen = span(page), page.context.new_cdp_session(page.page)
    for kind, gap in (("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", 0)):
        fingers = [{"x": 195 + side * gap, "y": 200} for side in (-1, 1) if gap]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert span(page) == pytest.approx(2 * whole, rel=0.02)


def test_the_keyboard_keeps_its_place(draw, grid):
    page = draw(grid)
    box = page.entry("bee").get_by_role("checkbox")
    box.press("Space")
    expect(box).not_to_be_checked()
    expect(box).to_be_focused()
    for control in (".class", ".only"):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.entry("bee").locator(control)).to_be_focused()
    (opener := page.locator("#table button").first).press("Enter")
    expect(page.locator("#row")).to_be_focused()
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
    page.press("#clear", "Enter")
    expect(page.locator("#map")).to_be_focused()
    before = page.place_of(0)
    page.keyboard.press("ArrowLeft")
    assert page.place_of(0)[0] > before[0]


def test_a_solid_turns_and_can_be_lassoed(draw):
    corners = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)]) + 0.5
    page = draw({f"tsne_{axis + 1}": corners[:, axis] for axis in range(3)})
    before = page.place_of(7) - page.place_of(0)
    page.drag((600, 300), (650, 320))
    assert abs(page.place_of(7) - page.place_of(0) - before).max() > 20
    page.lasso(5, 5)
    assert page.downloaded().row.tolist() == [6]


def test_a_large_map_answers_and_pans_without_touching_its_points(draw):
    x, y = np.divmod(np.arange(200_000), 400)
    ids = [f"row{row}" for row in range(200_000)]
    page = draw({"id": ids, "label": x // 50, "tsne_1": x, "tsne_2": y})
    page.lasso(100 * 400 + 100, 199 * 400 + 199, margin=0.5)
    assert len(page.downloaded()) == pytest.approx(10_000, rel=0.05)
    work = page.evaluate_handle(COUNT_WORK)
    page.mouse.move(*(start := page.place_of(275 * 400 + 200)))
    expect(page.locator("#tip")).to_contain_text("label5", timeout=30_000)
    page.mouse.down()
    assert work.evaluate("(take) => take()") >= 200_000  # Hovering does look at every point.
    page.mouse.move(*(start + 30))
    assert 0 < work.evaluate("(take) => take()") < 1000
