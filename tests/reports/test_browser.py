"""Reports as headless Chromium lays them out. Set CHROMIUM if it is not on the PATH."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import fastscore as fs
from tests.reports.panels import MODELS, TIMED, panel

pytestmark = pytest.mark.xdist_group("browser")

ODD = ['"><img id=x>', r"</table><script>$\no{$", "東京 {{ 1 }} &amp;", "w" * 300]
FRAMES = {"odd": ("odd", 1200), "phone": ("odd", 380), "many": ("many", 1200)}
# A report allows no script of its own, so this page holds them in frames and measures them.
PROBE = """<meta charset="utf-8"><pre></pre>%s<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll("iframe")].map(({id, contentDocument: page, contentWindow}) => [id, {
    title: page.title,
    text: page.body.textContent,
    tags: [...page.querySelectorAll("*")].map(each => each.localName),
    images: [...page.images].map(each => ({source: each.src, alt: each.alt, width: each.naturalWidth})),
    fetched: contentWindow.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    height: page.documentElement.scrollHeight,
    answerEnds: page.querySelector("#limits").getBoundingClientRect().bottom,
  }])))
</script>"""


@pytest.fixture(scope="module")
def chromium():
    names = [os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    if found := next(filter(None, map(shutil.which, filter(None, names))), None):
        return found
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop("no Chromium: put it on the PATH, or set CHROMIUM")


@pytest.fixture(scope="module")
def pages(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    odd, metadata = dict(zip(ODD[:2], MODELS.values(), strict=True)), dict.fromkeys(ODD, ODD[1])
    options = {"by": "site", "reps": 20, **TIMED}
    fs.report(panel(40, ODD[2:]), odd, "y", title=ODD[1], metadata=metadata, **options).save(
        folder / "odd.html"
    )
    sites = [f"site {number}" for number in range(200)]
    fs.report(panel(30, sites), MODELS, "y", **options).save(folder / "many.html")

    frames = (
        f"<iframe id={id} src={name}.html width={width}></iframe>" for id, (name, width) in FRAMES.items()
    )
    (folder / "probe.html").write_text(PROBE % "".join(frames))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [chromium, *flags, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        [*command, (folder / "probe.html").as_uri()], capture_output=True, check=True, timeout=120
    )
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", shown.stdout.decode(), re.DOTALL)[1]))


@pytest.mark.parametrize("frame", FRAMES)
def test_a_page_needs_nothing_else_and_fits_the_window(pages, frame):
    page = pages[frame]
    assert len(page["images"]) > 10
    assert all(
        image["width"] and image["alt"] and image["source"].startswith("data:") for image in page["images"]
    )
    assert (page["fetched"], page["overflow"]) == (0, 0)


def test_labels_stay_text_in_the_page_and_in_its_plots(pages):
    page = pages["odd"]
    assert page["title"] == ODD[1]
    assert all(label in page["text"] for label in ODD)
    assert set(page["tags"]) == set(pages["many"]["tags"]) - {"script"}
    drawings = [
        ElementTree.fromstring(base64.b64decode(image["source"].partition(",")[2]))
        for image in page["images"]
    ]
    drawn = "".join(text for drawing in drawings for text in drawing.itertext())
    assert all(label in drawn for label in ODD[:3])


def test_two_hundred_groups_stay_readable(pages):
    page = pages["many"]
    assert page["answerEnds"] < 800
    assert page["height"] < 7000
    assert len(page["images"]) <= 30
    assert all(f"site {number}" in page["text"] for number in range(200))
    assert re.search(r"ideal is ahead on crps in \d+ of 200 groups", page["text"])
