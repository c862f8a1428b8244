"""The HTML report, in Chromium."""

import shutil
import subprocess

import pytest
from support.sim import Trace, line_of
from support.traces import edited, with_hostile_names

pytestmark = pytest.mark.integration

CHURN = ("host_faults", "device_churn", "slow")
PAINTED_COLORS = """
    const canvas = arguments[0];
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return new Set(new Uint32Array(pixels.buffer)).size;"""


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,2000"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a trace's page, and returns a function that finds its elements."""

    def open_page(trace, *options):
        trace.text("--html", tmp_path / "report.html", *options)
        browser.get((tmp_path / "report.html").as_uri())
        browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.mark.parametrize(
    ("program", "rule", "code"),
    [
        (CHURN, "allocation-churn", "cuMem"),
        (("host_faults", "long_callbacks", "slow"), "callback-serialization", "cuLaunchHostFunc"),
        (("host_faults", "full_queue", "slow"), "queue-backpressure", "cuGraphLaunch"),
        (("order_faults", "handoff", "slow"), "missing-sync", "@"),
    ],
)
def test_a_finding_has_its_source_picture_and_stack(show, browser, recorded, program, rule, code):
    find = show(recorded(*program))
    assert find(".finding h3")[0].text == f"1. {rule}"
    assert code in find(".finding .blamed")[0].text
    assert len(find(".finding canvas")) >= 1
    assert all(
        browser.execute_script(PAINTED_COLORS, canvas) > 3
        for canvas in find("article canvas, section canvas")
    )
    find(".finding summary")[1].click()
    assert f"in {program[1]}" in find(".finding details pre")[0].text


def test_sources_can_be_left_out(show, recorded, tmp_path):
    assert show(recorded(*CHURN), "--no-sources")(".blamed") == []
    assert "cuMemAlloc(&scratch" not in (tmp_path / "report.html").read_text()


def test_the_verdict_comes_first_and_tables_sort(show, recorded):
    find = show(recorded("verdicts", "gpu_bound"))
    assert "GPU-bound" in find("main > :first-child h1")[0].text
    assert f"verdicts.c:{line_of('verdicts.c', 'costliest')}" in find("tbody tr")[0].text
    find("th")[0].click()
    assert find("tbody td")[0].text == "consume"
    find("th")[0].click()
    assert find("tbody td")[0].text == "produce"


def test_the_timeline_has_tooltips_and_zooms(show, browser, recorded):
    from selenium.webdriver import ActionChains

    find = show(recorded("verdicts", "gpu_bound"))
    (canvas,) = find("section canvas")
    whole = canvas.screenshot_as_png
    ActionChains(browser).move_to_element_with_offset(canvas, 0, 0).perform()
    assert find("#tooltip")[0].text.split(":")[0] in ("produce", "consume")
    ActionChains(browser).click_and_hold().move_by_offset(100, 0).release().perform()
    assert canvas.screenshot_as_png != whole


def test_the_page_follows_the_color_scheme(show, browser, recorded):
    (body,) = show(recorded(*CHURN))("body")
    red = {}
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        red[scheme] = int(body.value_of_css_property("background-color").split("(")[1].split(",")[0])
    assert red["dark"] < 64
    assert red["light"] > 192


def test_names_stay_text(show, browser, recorded, tmp_path):
    find = show(with_hostile_names(recorded(*CHURN), tmp_path / "t"))
    assert "<img src=x" in find("main")[0].text
    assert "\u202e" not in find("main")[0].text
    assert find("img") == []
    assert browser.title.startswith("cuwhy: ")


def test_a_job_lists_its_ranks(show, sim, build_dir, tmp_path):
    subprocess.run(
        [build_dir / "bench/generate", "--launches", "2000", "--ranks", "3", tmp_path / "t"], check=True
    )
    find = show(Trace(sim, tmp_path / "t"))
    (tab,) = [button for button in find(".tabs button") if button.text == "Processes"]
    tab.click()
    assert [cell.text for cell in find(".tabs + div td:nth-child(2)")] == ["rank 0", "rank 1", "rank 2"]


def test_the_page_stays_small_on_a_large_trace(show, sim, build_dir, tmp_path):
    generate = [build_dir / "bench/generate", "--launches", "300000", "--streams", "100", tmp_path / "t"]
    subprocess.run(generate, check=True)
    assert len(show(Trace(sim, tmp_path / "t"))("section canvas")) == 1
    assert (tmp_path / "report.html").stat().st_size < 3_000_000


def test_a_run_without_cuda_says_so(show, sim):
    find = show(sim.run("true"))
    assert find(".badge")[0].text == "Nothing recorded"
    assert "true never used CUDA" in find(".lead")[0].text


def test_a_missing_source_file_is_mentioned(show, recorded, tmp_path):
    moved = edited(recorded(*CHURN), tmp_path / "t", "UPDATE frame_symbols SET file = '/gone' || file")
    assert "could not be read" in show(moved)(".finding")[0].text
