"""Works a page as its reader would."""

from itertools import count

VIEWS = {
    "summary": "Summary",
    "tree": "Tree table",
    "statistics": "Statistics",
    "flame": "Flame graph",
    "graph": "Call graph",
    "source": "Source",
    "nesting": "Call nesting",
    "density": "Execution density",
    "timeline": "Time line",
}
_ROWS = """(grid, isWhole) => {
    const titles = [...grid.querySelectorAll("[role=columnheader]")].map((cell) => cell.textContent);
    const read = (row) => ({
        index: Number(row.ariaRowIndex) - 2,
        depth: Number(row.ariaLevel) - 1,
        isOpen: row.ariaExpanded,
        isCursor: row.ariaSelected === "true",
        ...Object.fromEntries([...row.children].map((cell, at) => {
            const figure = cell.querySelector("[data-value]")?.dataset.value;
            return [titles[at], figure ? Number(figure) : (cell.querySelector(".name") ?? cell).textContent];
        })),
    });
    const rows = new Map();
    for (let top = 0; top < (isWhole ? grid.scrollHeight : 1); top += grid.clientHeight - 60) {
        if (isWhole) grid.scrollTop = top;
        grid.dispatchEvent(new Event("scroll"));
        for (const row of grid.querySelectorAll(".body .row")) rows.set(row.id, read(row));
    }
    return [...rows.values()];
}"""

_TIPS = """(canvas, points) => points.map(([x, y]) => {
    const { left, top } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + x, clientY: top + y }));
    return [...document.querySelectorAll(".tip:not([hidden]) div")].map((line) => line.textContent);
})"""


class Viewer:
    """One tab serves all tests, as a new one takes longer than most of them."""

    def __init__(self, browser):
        self.page = page = browser.new_page(viewport={"width": 1400, "height": 800})
        self.view = page.locator(".view:not([hidden])")
        self.troubles = []
        page.on("console", lambda message: self.troubles.append(message.text))
        page.on("pageerror", lambda error: self.troubles.append(str(error)))
        page.on("request", lambda request: request.is_navigation_request() or self.troubles.append(request.url))
        self._visits = count()

    def open(self, path, view="", scheme="light"):
        self.page.emulate_media(color_scheme=scheme)
        self.page.goto(f"{path.with_suffix('.html').as_uri()}?{next(self._visits)}#{view}")
        self.page.locator("body[data-view]").wait_for()
        return self

    def show(self, view):
        self.page.locator("[role=tab]", has_text=VIEWS[view]).click(force=True)
        assert self.page.locator("body").get_attribute("data-view") == view
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def click(self, name):
        self.view.locator("button", has_text=name).first.click(force=True)

    def search(self, text):
        self.page.get_by_role("searchbox").fill(text)

    def rows(self, grid=0, *, whole=False):
        """Those on screen or all, by the columns' titles. A figure is exact, and a time is in nanoseconds."""
        return self.view.locator(".grid").nth(grid).evaluate(_ROWS, whole)

    def row(self, name, grid=0):
        named = self.page.locator(".name").get_by_text(name, exact=True)
        return self.view.locator(".grid").nth(grid).locator(".body .row", has=named).first

    def names(self, grid=0):
        return [row["NAME"] for row in self.rows(grid)]

    @property
    def cursor(self):
        return next(row for row in self.rows() if row["isCursor"])

    @property
    def status(self):
        return self.view.locator(".status").text_content()

    @property
    def selection(self):
        return "".join(self.page.locator("[data-chip=Selection] .name").all_text_contents())

    @property
    def window(self):
        return "".join(self.page.locator("[data-chip=Window]").all_text_contents())

    @property
    def canvas(self):
        return self.view.locator(".first canvas")

    def picture(self):
        return self.canvas.evaluate("(canvas) => canvas.toDataURL()")

    def tip_at(self, x, y):
        self.canvas.hover(position={"x": x, "y": y})
        return self.page.locator(".tip:not([hidden]) div").all_text_contents()

    def tips(self, points):
        """Those of many places at once, by their first lines."""
        return {tip[0]: tip[1] for tip in self.canvas.evaluate(_TIPS, [list(point) for point in points]) if tip}

    def drag(self, element, start, end):
        box, mouse = element.bounding_box(), self.page.mouse
        mouse.move(box["x"] + start[0], box["y"] + start[1])
        mouse.down()
        mouse.move(box["x"] + end[0], box["y"] + end[1], steps=2)
        mouse.up()

    def choose_thread(self, name):
        self.page.locator("[data-chip=Threads] .link").click()
        self.page.locator(".picker").get_by_role("button", name=name).first.click()
        self.press("Escape")
