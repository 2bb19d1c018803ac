"""The built book in a real browser, on a desktop and on a phone, with no outside request."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text("utf-8"))
DESKTOP, PHONE = {"width": 1366, "height": 900}, {"width": 400, "height": 800}
LAUNCH_BUTTONS = runpy.run_path(str(ROOT / "book/_ext/launch_buttons.py"))


def build(source, output):
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--warningiserror", "--keep-going", "--quiet", "--path-output", output]
    result = subprocess.run([*command, *options, source], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return output / "_build/html"


@pytest.fixture(scope="module")
def html(browser, tmp_path_factory):
    """A fresh build. It asks for the browser, so as to be skipped without one."""
    return build(ROOT, tmp_path_factory.mktemp("book"))


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def site(html):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=html)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def visit(browser, site):
    """Open a page. Yields it with a list that collects failed requests and script errors."""
    context = browser.new_context(reduced_motion="reduce")

    @contextmanager
    def visit(path, viewport=DESKTOP):
        with context.new_page() as page:
            faults = []
            page.on("request", lambda r: is_local(r.url) or faults.append(f"outside: {r.url}"))
            page.on("response", lambda r: r.status < 400 or faults.append(f"missing: {r.url}"))
            page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
            page.set_viewport_size(viewport)
            page.goto(site + path)
            page.evaluate("async () => { await window.MathJax?.startup?.promise }")
            yield page, faults

    def is_local(url):
        return url.startswith((site, "data:", "blob:"))

    return visit


CONTENT_FAULTS = r"""() => {
  const article = document.querySelector("article.bd-article"), faults = [];
  const each = (selector, visit) => article.querySelectorAll(selector).forEach(visit);
  each(".math", e => e.querySelector("mjx-container") ||
    faults.push(`unrendered formula: ${e.textContent}`));
  // MathJax draws an unknown macro in red, and reports nothing.
  each("mjx-merror, mjx-mtext[style*=red]", e => faults.push(
    `bad formula: ${e.closest("mjx-container").textContent}`));
  each("img", e => {
    if (!e.naturalWidth) faults.push(`missing image: ${e.src}`);
    if (!e.alt || e.alt.endsWith(".png")) faults.push(`no alt text: ${e.alt}`);
  });
  const prose = article.cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, .math").forEach(e => e.remove());
  for (const raw of prose.textContent.match(/.*(\$|:::|\\[a-z]{3,}|\{(eq|ref|prf:\w+)\}).*/g) ?? [])
    faults.push(`raw markup: ${raw}`);
  return faults;
}"""

# On a phone, wide things scroll inside their own box. On a desktop only tables and outputs may.
LAYOUT_FAULTS = """async desktop => {
  await document.fonts.ready;
  const root = document.documentElement, article = document.querySelector("article.bd-article");
  const right = article.getBoundingClientRect().right + 1, faults = [];
  const report = (what, e) => faults.push(
    `${what} at ${innerWidth} px: ${e.textContent.trim().slice(0, 80)}`);
  if (root.scrollWidth > root.clientWidth) report("the page scrolls sideways", article);
  (function walk(e) {
    if (e.matches("mjx-assistive-mml, .headerlink")) return;
    if (e.getBoundingClientRect().right > right) return report("sticks out", e);
    if (!["auto", "scroll"].includes(getComputedStyle(e).overflowX) || e === article)
      return [...e.children].forEach(walk);
    if (!desktop || e.querySelector("table") || e.closest(".cell_output")) return;
    if (e.scrollWidth > e.clientWidth + 2) report("needs scrolling", e);
    else [...e.children].forEach(walk);
  })(article);
  return faults;
}"""

SLIDER_FAULTS = """() => {
  const faults = [];
  for (const slider of document.querySelectorAll("article input[type=range]")) {
    const box = slider.closest(".cell_output, article");
    const shown = () => [...box.querySelectorAll("img")].filter(e => e.offsetParent)
      .map(e => e.src).join();
    const before = shown();
    slider.value = slider.value === slider.max ? slider.min : slider.max;
    for (const type of ["input", "change"]) slider.dispatchEvent(new Event(type, {bubbles: true}));
    if (shown() === before) faults.push(`dead slider: ${slider.outerHTML}`);
  }
  return faults;
}"""

UNFOLD = """() => {
  document.querySelectorAll("article details").forEach(e => e.open = true);
  document.querySelectorAll("article .toggle-hidden > .admonition-title").forEach(e => e.click());
}"""


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]*)"', path.read_text("utf-8")))


def page_faults(page, html, site):
    faults = page.evaluate(CONTENT_FAULTS) + page.evaluate(SLIDER_FAULTS)
    for link in set(page.evaluate("[...document.links].map(a => a.href)")):
        if link.startswith(site):
            url = urlsplit(link)
            path, anchor = html / unquote(url.path[1:]), unquote(url.fragment)
            if not path.is_file() or (anchor and anchor not in anchors(path)):
                faults.append(f"broken link: {link}")
    page.evaluate(UNFOLD)
    faults += page.evaluate(LAYOUT_FAULTS, True)
    page.set_viewport_size(PHONE)
    return faults + page.evaluate(LAYOUT_FAULTS, False)


@pytest.mark.parametrize("name", PAGES)
def test_page(visit, html, site, name):
    with visit(f"{name}.html") as (page, faults):
        faults.extend(page_faults(page, html, site))
    assert not faults, "\n".join(faults)


def test_the_checks_catch_a_spoilt_page(visit, html, site):
    spoilers = {
        "outside": '<img alt="x" src="https://example.invalid/x.png">',
        "missing:": '<link rel="stylesheet" href="nowhere.css">',
        "missing image": '<img alt="x" src="nowhere.png">',
        "no alt text": '<img src="../../_static/file.png">',
        "script error": "<script>nothing()</script>",
        "unrendered formula": '<span class="math">x^2</span>',
        r"bad formula: \nomacro": r'<span class="math">\(\nomacro\)</span>',
        "bad formula: Missing": r'<span class="math">\(\frac{1}\)</span>',
        "raw markup": "<p>$x$</p>",
        "nowhere.html": '<a href="nowhere.html">x</a>',
        "#nowhere": '<a href="#nowhere">x</a>',
        "dead slider": '<input type="range" min="0" max="9">',
        "needs scrolling at 1366": f"<pre>{'x' * 120}</pre>",
        "sticks out at 400 px: folded": '<details><p style="width: 500px">folded</p></details>',
    }
    text = (html / "book/start/notation.html").read_text("utf-8")
    text = text.replace("</h1>", "</h1>" + "\n".join(spoilers.values()))
    (html / "book/start/spoilt.html").write_text(text, "utf-8")
    with visit("book/start/spoilt.html") as (page, faults):
        faults.extend(page_faults(page, html, site))
    assert not [name for name in spoilers if name not in "\n".join(faults)], faults


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_search_finds_catoni(visit, viewport):
    with visit("book/start/notation.html", viewport) as (page, faults):
        page.locator(".search-button__button:visible").first.click()
        page.locator("input[type=search]:visible").fill("Catoni")
        page.keyboard.press("Enter")
        page.locator("ul.search a[href*='pac_bayes/catoni.html']").first.click()
        expect(page.locator("article h1")).to_contain_text("Catoni")
    assert not faults


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_solutions_and_code_unfold(visit, viewport):
    with visit("book/stability/hoeffding.html", viewport) as (page, _):
        solution = page.locator(".solution").first
        folded = solution.bounding_box()["height"]
        assert folded < 80
        solution.locator(".admonition-title").click()
        expect(solution.locator("section")).to_be_visible()
        assert solution.bounding_box()["height"] > folded + 20

        cell = page.locator(".tag_hide-input details").first
        expect(cell.locator("pre")).to_be_hidden()
        cell.locator("summary").click()
        expect(cell.locator("pre")).to_be_visible()


def test_the_menu_works_on_a_phone(visit):
    with visit("book/start/notation.html", PHONE) as (page, _):
        link = page.locator(".bd-docs-nav a[href$='stability/hoeffding.html']")
        expect(link).not_to_be_in_viewport()
        page.locator(".primary-toggle:visible").click()
        link.click()
        expect(page.locator("article h1")).to_contain_text("Hoeffding")


def test_the_books_numbers_differ_from_the_papers(html):
    text = "".join((html / f"{name}.html").read_text("utf-8") for name in PAGES)
    numbers = re.findall(r'class="(?:caption-number|eqno)">([^<]*)', text)
    assert {re.sub(r"\d+", "1", number.strip()) for number in numbers} <= {
        *(f"{kind} B1" for kind in ("Theorem", "Lemma", "Proposition", "Corollary", "Definition")),
        *("Algorithm B1", "Example B1", "Remark B1", "Fig. B1", "Table B1", "(B1)", "Exercise 1"),
    }
    title = re.search(r'id="thm-catoni">.*?caption-number">(.*?) <', text, re.S)[1]
    assert f'#thm-catoni">{title}</a>' in text


def test_the_api_page_has_every_public_name(html):
    import pbnotes.baselines
    import pbnotes.bounds
    import pbnotes.datasets

    for module in (pbnotes, pbnotes.baselines, pbnotes.bounds, pbnotes.datasets):
        for name, value in vars(module).items():
            if callable(value):
                assert f"{module.__name__}.{name}" in anchors(html / "book/back/api.html")


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("https://github.com/owner/book\n", "https://github.com/owner/book"),
        ("git@github.com:owner/book.git", "https://github.com/owner/book"),
        ("ssh://git@gitlab.com:22/group/team/book.git/", "https://gitlab.com/group/team/book"),
        ("https://user:p@ss@github.com/owner/my.book.git", "https://github.com/owner/my.book"),
        ("https://github.com/owner/book?token=secret", None),
        ("https://github.com.example.invalid/owner/book", None),
        ("git@example.invalid:owner/book.git", None),
        ("../github.com/owner/book", None),
        ("", None),
    ],
)
def test_public_address(remote, address):
    assert LAUNCH_BUTTONS["public_address"](remote) == address


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("setting", "remote", "repository"),
    [
        ("", "../elsewhere", None),
        ("", "https://user:hunter2@github.com/owner/book.git", "owner/book"),
        ("https://github.com/chosen/book", "git@github.com:owner/book.git", "chosen/book"),
    ],
)
def test_launch_buttons(tmp_path, monkeypatch, setting, remote, repository):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)  # Inside a git hook, these point at the real repository.
    for folder in ("book/_ext", "book/_static"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    config = (ROOT / "_config.yml").read_text("utf-8")
    config = re.sub(r"(?m)^  url: .*", f'  url: "{setting}"', config)
    (tmp_path / "_config.yml").write_text(config, "utf-8")
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/page\n")
    (tmp_path / "book/page.md").write_text(
        "---\nfile_format: mystnb\nkernelspec: {name: python3}\n---\n# A notebook\n"
    )
    for command in (["init", "--quiet"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)

    text = (build(tmp_path, tmp_path) / "book/page.html").read_text("utf-8")
    assert "hunter2" not in text and "executablebooks/jupyter-book" not in text
    links = re.findall(r"mybinder\.org/v2/gh/([\w/]+)/[^/]+\?urlpath=lab/tree/book/page", text)
    assert links == ([repository] if repository else [])
