"""Run the examples and the pages' snippets, and show what they draw.

The pages are plain Markdown, which a git host shows with the copies in ``images/``.
The build shows fresh pictures instead, and gives each example a page.
"""

import ast
import doctest
import hashlib
import io
import re
import runpy
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from sphinx.application import Sphinx
from sphinx.util import logging

import skcmc

DOCS = Path(__file__).parents[1]
FRESH = DOCS / "generated" / "images"
PICTURE = re.compile(r"\]\(images/(\w+\.png)\)")
EXAMPLE = re.compile(r"\]\(\.\./examples/(\w+)\.py\)")
PUBLIC = {name: name for name in skcmc.__all__}
PUBLIC |= {name: f"io.{name}" for name in skcmc.io.__all__}
NAME = re.compile(rf"(?<!\[)`({'|'.join(PUBLIC)})`")

logger = logging.getLogger(__name__)


def run_example(script: Path) -> dict[str, str]:
    """Write an example's page, and return its code by the name of each picture."""
    before, printed = set(FRESH.iterdir()), io.StringIO()
    code = script.read_text("utf-8")
    if "import torch" not in code:  # the manual builds without it
        with (
            patch.object(sys, "argv", [script.name, str(FRESH)]),
            redirect_stdout(printed),
        ):
            runpy.run_path(str(script), run_name="__main__")
    plt.close("all")
    pictures = sorted(path.name for path in set(FRESH.glob("*.png")) - before)

    output = printed.getvalue().replace(str(FRESH), ".")
    module = ast.parse(code)
    title, _, text = ast.get_docstring(module).partition("\n")
    parts = [
        f"# {title.removesuffix('.')}",
        re.sub(r"(?m)^Usage: (.*)", r"```sh\n\1\n```", text),
        *(f"![{title}](images/{name})" for name in pictures),
        *(["## Output", f"```text\n{output}```"] if output else []),
        "## Code",
        f"```{{literalinclude}} ../../examples/{script.name}\n"
        f":lines: {module.body[1].lineno}-\n```",
    ]
    (FRESH.parent / f"{script.stem}.md").write_text("\n\n".join(parts), "utf-8")
    return dict.fromkeys(pictures, code)


def run_snippets(page: Path, drawn: set[str]) -> dict[str, str]:
    """Save the latest figure of a page's snippets as each picture not yet drawn."""
    text, start = page.read_text("utf-8"), 0
    namespace, code, sources = {}, "", {}
    for picture in PICTURE.finditer(text):
        if picture[1] in drawn:
            continue
        for line in doctest.DocTestParser().get_examples(text[start : picture.start()]):
            with redirect_stdout(io.StringIO()):
                exec(line.source, namespace)
            code += line.source
        if not plt.get_fignums():
            logger.warning("No snippet of %s draws %s.", page.name, picture[1])
        plt.savefig(FRESH / picture[1], bbox_inches="tight")
        plt.close("all")
        start, sources[picture[1]] = picture.end(), code
    return sources


def check_copy(name: str, code: str, *, update: bool) -> None:
    """Warn unless the picture's copy in the repository was drawn by today's code."""
    copy, digest = DOCS / "images" / name, hashlib.sha256(code.encode()).hexdigest()
    if update:
        info = PngInfo()
        info.add_text("Source", digest)
        Image.open(FRESH / name).convert("RGB").save(copy, pnginfo=info, optimize=True)
    elif not copy.exists() or digest.encode() not in copy.read_bytes():
        logger.warning("images/%s is stale. Build with -D update_images=1.", name)


def draw_all(app: Sphinx) -> None:
    plt.switch_backend("agg")
    FRESH.mkdir(parents=True, exist_ok=True)
    for path in [*FRESH.iterdir(), *FRESH.parent.glob("*.md")]:
        path.unlink()
    sources = {}
    for script in sorted(DOCS.parent.glob("examples/*.py")):
        sources |= run_example(script)
    by_examples = set(sources)
    for page in sorted(DOCS.glob("*.md")):
        sources |= run_snippets(page, by_examples)
    for name, code in sources.items():
        check_copy(name, code, update=app.config.update_images)


def link_to_generated(app: Sphinx, name: str, source: list[str]) -> None:
    """Point a page at the fresh pictures, the examples' pages and the API."""
    if app.env.doc2path(name).suffix != ".md":
        return
    text = PICTURE.sub(r"](/generated/images/\1)", source[0])
    text = NAME.sub(lambda found: f"{{py:obj}}`~skcmc.{PUBLIC[found[1]]}`", text)
    # doctest needs an empty line at the end of a snippet, and readers do not.
    text = text.replace("\n\n```\n", "\n```\n")
    if name == "examples":
        pages = dict.fromkeys(f"generated/{stem}" for stem in EXAMPLE.findall(text))
        text += "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"
    source[0] = EXAMPLE.sub(r"](/generated/\1.md)", text)


def setup(app: Sphinx) -> None:
    app.add_config_value("update_images", False, "")
    app.connect("builder-inited", draw_all)
    app.connect("source-read", link_to_generated)
