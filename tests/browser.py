"""Headless Chromium, from the PATH."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = """</style></title>"'><img src=x onerror="document.title='ran'"><script>x()</script>"""


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # No name resolves, so neither a page nor the browser itself can use the network.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[offline, "--disable-quic"])


@contextmanager
def tab(browser):
    """`page.requests` lists the addresses that it loads. A script's error fails the test."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    page.requests, errors = [], []
    page.on(
        "request", lambda r: r.url.startswith(("data:", "blob:")) or page.requests.append(r.url)
    )
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def lit(page):
    """The ids of the regions that are lit up."""
    return page.locator(".moce-box").evaluate_all(
        "boxes => boxes.filter(box => getComputedStyle(box).outlineWidth == '3px')"
        ".map(box => box.dataset.e)"
    )


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def injected(page):
    return page.locator("body script, img[onerror]").count()


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def saved(page, button):
    """The bytes of the file that a button downloads."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).first.click()
    return download.value.path().read_bytes()
