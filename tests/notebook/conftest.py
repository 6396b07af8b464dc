"""Fixtures for the tests that use fitbook as its users do. `scripts/test` builds and installs it first."""

import os
import shutil

import pytest
from kernels import ROOT, Kernel
from playwright.sync_api import sync_playwright

LECTURES = sorted((ROOT / "notebooks").glob("*.ipynb"))


def require(available, what):
    """Skips a test for want of something, except in CI, where everything must run."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory):
    with Kernel(cwd=tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel):
    """A running kernel with no variables or functions."""
    shared_kernel.ok(":clear")
    return shared_kernel


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FITBOOK_BROWSER") or shutil.which("chromium")
    require(path, "Chromium on PATH or in FITBOOK_BROWSER")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()
