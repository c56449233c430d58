"""Reports as a browser shows them."""

import json
import os
import re
import shutil
import subprocess

import pytest

from sensorimotor.experiments import compare, compare_study, fit, reproduce, train
from tests.experiments.test_fit import DATA

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
PROBE = """<script>addEventListener("load", () => document.title = JSON.stringify({
    widths: [...document.images].map(each => each.naturalWidth),
    requests: performance.getEntriesByType("resource").length,
    overflow: document.documentElement.scrollWidth - innerWidth}))</script>"""
JOBS = {
    "compare": lambda out: compare("ForceField", ["bayes", "lqg"], subjects=2, trials=4, out=out),
    "study": lambda out: compare_study(
        "ForceField", ["lqg"], out, sweep={"strength": [0, 9]}, trials=2
    ),
    "train": lambda out: train("DelayedCatch", out, algo="ga", hyper={"generations": 3}),
    "reproduce": lambda out: reproduce("prior-integration", quick=True, workers=1, out=out),
    "fit": lambda out: fit(DATA, out=out),
}


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
@pytest.mark.parametrize("job", JOBS)
def test_a_report_loads_whole_with_no_network(job, tmp_path):
    JOBS[job](tmp_path / "out")
    page = tmp_path / "alone.html"
    page.write_text((tmp_path / "out" / "report.html").read_text("utf-8") + PROBE, "utf-8")
    options = [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,800", "--dump-dom"]
    shown = subprocess.run(
        [BROWSER, *OFFLINE, *options, page.as_uri()], capture_output=True, text=True, timeout=120
    )
    found = json.loads(re.search("<title>(.*)</title>", shown.stdout)[1])
    assert min(found["widths"]) > 500
    assert found["requests"] == 0
    assert found["overflow"] <= 0
