#!/usr/bin/env python3
"""Checks the relative links, images and #anchors of Markdown files, as GitHub reads them.

Links with a scheme, such as https, are not followed. It prints each dead link, and then exits 1.
"""

import argparse
import functools
import html
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

QUOTE_MARKS = re.compile(r"^(?: {0,3}> ?)+")
LIST_MARK = re.compile(r" *(?:[-*+]|\d+[.)]) +")
FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
# A code span may go on over a line's end, but not over a paragraph's.
CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)((?:(?!\n\n).)+?)(?<!`)\1(?!`)", re.DOTALL)
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# The first group of each is where the link leads.
LINKS = [
    re.compile(r"(?<!\\)\]\(\s*(<[^>\n]*>|(?:\\.|[^\s()]|\([^\s()]*\))*)(?:\s+[\"'(].*?[\"')])?\s*\)"),
    re.compile(r"^ {0,3}\[(?!\^)[^\]]+\]:\s*(<[^>\n]*>|\S+)(?: +[\"'(].*)? *$", re.MULTILINE),
    re.compile(r"<\w+(?:\s[^<>]*?)?\s(?:href|src)=[\"']([^\"']*)"),
]
HEADING = re.compile(
    r"^ {0,3}#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?[ \t]*$|^ {0,3}(?![-*+] )([^\s|].*)\n {0,3}(?:=+|-+) *$",
    re.MULTILINE,
)
HTML_ANCHOR = re.compile(r"<\w+(?:\s[^<>]*?)?\s(?:id|name)=[\"']([^\"']+)")
ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


def without_code_blocks(text: str) -> str:
    """The text with the lines of code blocks left empty, so that line numbers stay."""
    kept: list[str] = []
    fence = ""
    margin = 0  # Where the text of the latest list item starts.
    for quoted in text.expandtabs(4).split("\n"):
        line = QUOTE_MARKS.sub("", quoted)
        content = line.strip()
        indent = len(line) - len(line.lstrip())
        in_paragraph = bool(kept and kept[-1]) and not kept[-1].startswith("#")
        if fence:
            if content.startswith(fence) and not content.strip(fence[0]):
                fence = ""
            line = ""
        elif not content or (indent >= margin + 4 and not in_paragraph):
            line = ""
        else:
            if item := LIST_MARK.match(line):
                margin = item.end()
                content = line[margin:]
            elif not in_paragraph:
                margin = min(margin, indent)
            if opening := FENCE.match(content):
                fence = opening[0]
                line = ""
        kept.append(line)
    return "\n".join(kept)


def line_ends(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def prose(text: str) -> str:
    """The text with no code and no comments, and with the same line numbers."""
    return COMMENT.sub(line_ends, CODE_SPAN.sub(line_ends, without_code_blocks(text)))


def slug(heading: str) -> str:
    """GitHub's anchor: the text as shown, in lower case, with no punctuation and hyphens for spaces."""
    # Markup means nothing inside a code span, so hide it from the rules below.
    text = CODE_SPAN.sub(lambda span: "".join(f"&#{ord(c)};" for c in span[2].strip()), heading)
    text = ESCAPE.sub(lambda escape: f"&#{ord(escape[1])};", text)
    text = re.sub(r"!\[[^\]]*\]\([^)]*\)|</?[A-Za-z][^>]*>", "", text)
    text = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", text)
    text = re.sub(r"\b(_+)(\S|\S.*?\S)\1\b", r"\2", text)
    shown = html.unescape(text).lower()
    return "".join(c for c in shown if c in " -_" or unicodedata.category(c)[0] in "LMN").replace(" ", "-")


@functools.cache
def anchors(file: Path) -> set[str]:
    text = file.read_text(encoding="utf-8-sig")
    found: set[str] = set()
    for heading in HEADING.finditer(COMMENT.sub(line_ends, without_code_blocks(text))):
        first = anchor = slug(heading[1] or heading[2] or "")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found | {name.lower() for name in HTML_ANCHOR.findall(prose(text))} | {"top"}


def links(file: Path) -> Iterator[tuple[int, str]]:
    """Each link's line number, and where it leads."""
    text = prose(file.read_text(encoding="utf-8-sig"))
    for pattern in LINKS:
        for link in pattern.finditer(text):
            target = html.unescape(ESCAPE.sub(r"\1", link[1].strip("<>")))
            yield text.count("\n", 0, link.start(1)) + 1, target


def fault(link: str, file: Path, root: Path) -> str | None:
    """Why a link in this file is dead, if it is."""
    if ABSOLUTE.match(link):
        return None
    address, _, anchor = link.partition("#")
    path = unquote(address.partition("?")[0])
    folder = root if path.startswith("/") else file.parent
    target = Path(os.path.normpath(folder / path.lstrip("/"))) if path else file
    if not target.is_relative_to(root):
        return "it leads outside the root"
    if not target.exists():
        return "there is no such file"
    if target.is_dir():
        target /= "README.md"
    # An anchor in any other kind of file, such as #L10, is not ours to check.
    if not anchor or target.suffix != ".md":
        return None
    if not target.exists() or unquote(anchor).lower() not in anchors(target):
        return "there is no such heading"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    parser.add_argument(
        "--root", type=Path, default=Path(), help="the folder that no link may leave (default: this one)"
    )
    arguments = parser.parse_args()
    root = arguments.root.resolve()
    status = 0
    for file in arguments.files:
        try:
            for line, link in sorted(links(file)):
                if why := fault(link, file.resolve(), root):
                    print(f"{file}:{line}: {link}: {why}")
                    status = 1
        except (OSError, UnicodeDecodeError) as error:
            print(f"{file}: {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
