"""The HTML report in a real browser."""

import pytest
from harness import foldc, required_program, write_model
from report_models import HOSTILE_NAMES, STORY, hostile_model, layered_model
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, model, *flags):
        path = self.folder / "report.html"
        foldc("inspect", model, "-o", path, *flags)
        self.browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.one(selector).get_attribute("textContent")

    def search(self, text):
        self.one("#search").clear()
        self.one("#search").send_keys(text, Keys.ENTER)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = required_program("chromium")
    # Chromium's sandbox does not start as root, which containers usually are.
    for flag in ("--headless", "--no-sandbox", "--window-size=1400,900"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(required_program("chromedriver"))) as it:
        yield it


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []


@pytest.fixture
def story(page, tmp_path):
    page.open(write_model(tmp_path / "story.onnx", STORY), "--input-shape=2,4", "--profile")
    return page


def test_a_click_shows_the_reason_and_the_values(story):
    story.one("#before .box.folded").click()
    assert story.text("#story").startswith("Folded")
    assert "[2, 4, 3, 4]" in story.text("#panel")


def test_a_fused_node_shows_its_kernel(story):
    assert len(story.all("#after .cluster")) == 1
    story.search("Tanh")
    assert "Tanh" in story.text("#after .selected")
    assert "kernel" in story.text("#panel details pre")


def test_the_charts_lead_to_steps(story):
    assert [title.text for title in story.all(".chart b")] == ["Live device memory", "Kernel time"]
    story.all(".chart .bar")[-1].click()
    assert story.text("#panel h2") == "Step 0"
    assert story.all("#before .selected")


def test_pan_and_zoom(story):
    canvas, box = story.one("#after svg"), story.one("#after .box")
    start = box.rect
    ActionChains(story.browser).drag_and_drop_by_offset(canvas, 60, 0).perform()
    assert box.rect["x"] == pytest.approx(start["x"] + 60, abs=1)
    ActionChains(story.browser).scroll_from_origin(ScrollOrigin(canvas, 0, 0), 0, -300).perform()
    assert box.rect["width"] > 1.5 * start["width"]


def test_hostile_names_stay_text(page, tmp_path):
    page.open(hostile_model(tmp_path))
    assert page.text("#title") == "<b>hostile.onnx"
    for index, shown in enumerate(HOSTILE_NAMES.values()):
        page.search(f"v{index}")
        assert page.text("#panel .faint") == shown
    assert page.browser.execute_script("return window.attacked") is None
    assert not page.all("img")


@pytest.mark.parametrize("scoped", [True, False])
def test_five_thousand_nodes_collapse_and_can_be_reached(page, tmp_path, scoped):
    page.open(layered_model(tmp_path, 500, scoped), "--no-kernels")
    boxes = len(page.all("#before .box"))
    assert 4 < boxes < 200
    ActionChains(page.browser).double_click(page.one("#before .group")).perform()
    assert len(page.all("#before .box")) > boxes
    page.search("d377")
    assert page.one("#before .selected").is_displayed()
    assert "d377" in page.text("#after .selected")
    assert len(page.all("#before .box")) < 500


def test_a_larger_model_gets_a_summary(page, tmp_path):
    page.open(layered_model(tmp_path, 2100), "--no-kernels")
    assert "too many nodes" in page.text("#graphs")
    assert "Softmax21002100" in page.text("#panel")
    assert (tmp_path / "report.html").stat().st_size < 300_000
