"""The report in a real Chromium."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import repair
from tests.job.logs import broken, write
from tests.report.pages import SAMPLES
from tests.report.test_page import MARKUP, hostile

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("there is no chromium on PATH: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    out = tmp_path_factory.mktemp("samples")
    repair.run(SAMPLES, out=out, workers=1)
    return out


@pytest.fixture
def visit(chromium):
    """Opens a report. Any message, dialog or request that it causes fails the test."""
    noise = []

    def open_report(out, **options):
        url = (out / "report.html").as_uri()
        page = chromium.new_page(offline=True, **options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.on("request", lambda request: request.url == url or noise.append(request.url))
        page.goto(url)
        return page

    yield open_report
    for context in chromium.contexts:
        context.close()
    assert noise == []


def test_filtering_searching_and_opening_an_example(visit, samples):
    summary, page = json.loads((samples / "summary.json").read_text()), visit(samples)
    shown = page.locator("#record-list tbody tr:visible")
    page.get_by_role("button", name="Show more").click()
    expect(shown).to_have_count(summary["records"] - summary["clean"])

    page.get_by_label("Status").select_option("flagged")
    expect(shown).to_have_count(summary["flagged"])
    page.get_by_label("Status").select_option("")
    page.get_by_label("Rule").select_option("fallback-seam")
    expect(shown).to_have_count(summary["rules"]["fallback-seam"])
    page.get_by_label("Search").fill("ATIF.json")
    expect(page.get_by_role("status")).to_have_text("No record matches.")
    page.get_by_label("Rule").select_option("")
    expect(shown).to_have_count(1)
    expect(shown).to_contain_text("benchmarks/atif.json:1")

    rule, example = (page.locator(f"#{kind}-misplaced-result") for kind in ("rule", "example"))
    after = example.get_by_text("After the repair").first
    expect(after).to_be_hidden()
    rule.locator("summary").first.press("Enter")
    rule.get_by_role("link", name="See an example").press("Enter")
    expect(after).to_be_in_viewport()
    example.locator(".call[data-pair]").last.hover()
    expect(example.locator(".result.lit")).to_have_count(1)

    rule.get_by_role("link", name="List the records").click()
    expect(shown.first).to_contain_text("misplaced-result")


def test_a_phone_in_the_dark_needs_no_sideways_scroll(visit, samples):
    page = visit(samples, viewport={"width": 360, "height": 740}, color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 24)")


def test_markup_in_a_log_is_shown_and_not_run(visit, tmp_path, out):
    repair.run(hostile(tmp_path), out=out)
    page = visit(out)
    page.get_by_label("Search").fill(f"</td>{MARKUP}")
    expect(page.locator("#record-list tbody tr:visible")).to_have_count(1)
    expect(page.locator("#examples")).to_contain_text(f"</script>{MARKUP}")
    expect(page.locator("img")).to_have_count(0)


def test_the_list_can_show_only_new_faults(visit, tmp_path, out):
    repair.run(write(tmp_path / "a.jsonl", broken("old")), out=out)
    repair.run(write(tmp_path / "a.jsonl", broken("old"), broken("fresh")), out=out, baseline=out)
    page = visit(out)
    page.get_by_label("Only new").check()
    expect(page.locator("#record-list tbody tr:visible")).to_contain_text("id fresh")
