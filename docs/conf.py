"""Sphinx builds the manual as a site: sphinx-build --fail-on-warning docs build/manual"""

import re

import fastscore

project = "fastscore"
release = fastscore.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"  # as in Markdown, `this` is code
smartquotes_action = "D"  # dashes only: quotes stay straight, so that an option can be copied

add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {"page_width": "1200px", "sidebar_width": "260px", "body_max_width": "none"}


def keep_formulas(app, kind, name, value, options, lines):
    """Docstrings are plain text: an indented paragraph is a formula, and |x| is an absolute value."""
    paragraphs = []
    for paragraph in "\n".join(lines).split("\n\n"):
        if paragraph.startswith("    "):
            paragraph = f".. code-block:: text\n\n{paragraph}"
        elif not paragraph.startswith("Examples:"):
            paragraph = re.sub(r"(`[^`]*`)|\|", lambda match: match[1] or r"\|", paragraph)
        paragraphs.append(paragraph)
    lines[:] = "\n\n".join(paragraphs).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", keep_formulas, priority=400)  # before napoleon reads `Args:`
