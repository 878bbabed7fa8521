import shutil
from pathlib import Path

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from bnlab import registry

# Seeded, and with no deadline because the first example pays for compiling.
settings.register_profile(
    "bnlab",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("bnlab")


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables, networks and reference answers beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder ../shared, with the real tables and reference answers, is absent")
    return folder


@pytest.fixture(autouse=True)
def forgetting_users_methods():
    """What one test registers is gone by the next."""
    before = set(registry.users_entries())
    yield
    for key in set(registry.users_entries()) - before:
        del registry._entries[key]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("there is no chromium on PATH, so reports and the explorer are not opened")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def tab(browser):
    """It must raise nothing, open no dialog, and ask for nothing beyond this computer."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(20_000)
    for kind in ("pageerror", "dialog"):
        page.on(kind, lambda event: faults.append(str(event)))
    near = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda asked: asked.url.startswith(near) or faults.append(asked.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture(autouse=True, scope="session")
def own_state_folder(tmp_path_factory):
    """The workbench must not keep the tests' work with the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("state")
        patch.setenv("XDG_STATE_HOME", str(folder))
        patch.setattr(platformdirs, "user_state_path", lambda name: folder / name)
        yield
