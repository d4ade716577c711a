"""MkDocs hooks that make a site of the pages as they are written, with their links to the repository."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


class TrueDefaults(griffe.Extension):
    """Griffe takes a first choice for the default, and describes parameters that share a line alike."""

    def on_function(self, *, func, **_):
        sections = func.docstring.parsed if func.docstring else []
        for section in (each for each in sections if each.kind is griffe.DocstringSectionKind.parameters):
            for described in (each for each in section.value if each.name in func.parameters):
                own = func.parameters[described.name]
                described.value = own.default
                if not re.search(rf"^[\w, ]*\b{own.name}\b[\w, ]* : ", func.docstring.value, re.MULTILINE):
                    described.annotation = own.annotation


def on_config(config):
    """The pages are in the order of the README's table, and any others follow."""
    listed = re.findall(r"^\|.*?\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    others = sorted(path.name for path in ROOT.glob("docs/*.md"))
    config.nav = ["index.md", *dict.fromkeys(listed + others), "CHANGELOG.md"]


def on_files(files, config):
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    for path in [ROOT / "CHANGELOG.md", ROOT / "LICENSE", *ROOT.glob("examples/*.py")]:
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))


def on_page_markdown(markdown, **_):
    """On the site, the repository's root and its docs folder are one."""
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown).replace("](README.md", "](index.md")
