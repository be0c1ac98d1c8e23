"""The explorer as a user of a browser meets it."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


class ExplorerPage:
    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.verdict = page.locator("#first .verdict")
        self.position = page.get_by_label("Position", exact=True)
        self.played = page.locator("#played li")
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._watch_console)
        page.route(lambda asked: not asked.startswith(url), self._block)

    def open(self, query):
        self.page.goto(self.url + query)
        self.page.wait_for_selector("main:not([hidden]), .swagger-ui .opblock")

    def choice(self, name, pane="#first"):
        return self.page.locator(f'{pane} [data-choice="{name}"]')

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.choice(name).click()
            self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def settle(self):
        self.page.wait_for_selector("#explorer[aria-busy=false]")

    def is_over(self):
        return self.page.locator("#first .verdict.over").count() == 1

    def click_to_the_end(self, choices=".choice:has(.best)"):
        """Returns the number of plies played."""
        for _ in range(200):
            if self.is_over():
                return self.played.count() - 1
            self.page.locator(f"#first {choices}").first.click()
            self.settle()
        raise AssertionError("The game did not end.")

    def marks(self):
        cells = self.page.locator("#first .cell")
        return "".join(cells.evaluate_all("cells => cells.map(cell => cell.dataset.mark)"))

    def _watch_console(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _block(self, route):
        self.faults.append(f"The page asked for {route.request.url}")
        route.abort()
