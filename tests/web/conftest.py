import gzip

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.runs.make_sample import SAMPLES
from tests.vendors.anthropic import Anthropic
from tests.vendors.openai import OpenAI
from tests.web.scenes import served
from tests.web.site import CHROMIUM, QUIET, HaltingModel, Site

PATIENCE_MILLISECONDS = 20_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright keeps an event loop running, which async tests can't share.
    if not CHROMIUM:
        pytest.skip("There is no chromium on PATH. Install it to test the web page.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="session")
def _model():
    with HaltingModel() as model:
        yield model


@pytest.fixture
def model(_model):
    _model.behave, _model.asked = (lambda asked: None), []
    yield _model
    _model.flowing.set()


@pytest.fixture(scope="session")
def _vendors():
    with Anthropic() as claude, OpenAI() as gpt:
        yield claude, gpt


@pytest.fixture
def vendors(_vendors):
    for it in _vendors:
        it.behave, it.asked = (lambda asked: None), []
    return _vendors


@pytest.fixture(scope="session")
def site(_model, _vendors, tmp_path_factory):
    """It starts from the store that the first release wrote."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "home").mkdir()
    (folder / "home/moot.db").write_bytes(
        gzip.decompress((SAMPLES / "format-1.db.gz").read_bytes())
    )
    keys = {name: value for it in _vendors for name, value in it.environment.items()}
    site = Site(folder, _model, *served(folder), **keys)
    yield site
    site.kill()


@pytest.fixture
def page(browser, site, model):
    """A new browser profile. Its test fails on a script error or a request to another host."""
    faults = []

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            faults.append(request.url)

    with browser.new_context(
        base_url=site.url, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        context.on("weberror", lambda it: faults.append(it.error.stack))
        context.on("console", on_console)
        context.on("request", on_request)
        yield context.new_page()
    assert faults == []
