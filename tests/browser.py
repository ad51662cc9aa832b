"""Open a page in headless Chromium, where there is one."""

import os
import shutil
import subprocess

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


def open_page(page, folder, size="1280,900"):
    """The document as the browser built it, and the path of a screenshot."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not installed")
    # Chromium refuses to start as root with its sandbox on.
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    screenshot = folder / f"{page.stem}.png"
    options = [f"--user-data-dir={folder / 'profile'}", f"--window-size={size}", f"--screenshot={screenshot}"]
    command = [chromium, *FLAGS, *sandbox, *options, "--dump-dom", page.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout, screenshot
