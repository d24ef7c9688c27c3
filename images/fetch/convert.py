"""Turns a downloaded body into text worth indexing: HTML into Markdown, JSON into lines, other text as it is."""

import codecs
import json
import re
import sys
import warnings
from email.message import Message
from urllib.parse import urljoin

import webencodings
from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from ctxbox.base.decoding import decode

UNSEEN = "script, style, template, noscript, svg, iframe, select, nav, [role=navigation], body > footer"
HIGHLIGHTER_GUTTERS = ".linenos, .lineno, .line-numbers-rows, a.headerlink, a.hash-link"
BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip", "application/gzip")
BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
LANGUAGE_CLASS = re.compile(r"(?:language|lang|highlight-source|highlight)-([\w+#-]{1,30})")
JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{\[]\s*+[}\]]|[{}\[\],:]|[^\s{}\[\],:"]++')
MAX_JSON_INDENT = 16

sys.setrecursionlimit(10_000)  # the converter recurses, and unclosed tags nest deeply
warnings.simplefilter("ignore")  # stderr is for the one sentence


class NotTextError(Exception):
    pass


def convert(body: bytes, content_type: str, url: str) -> str:
    header = Message()
    header["Content-Type"] = content_type
    kind = header.get_content_type() if content_type else ""
    if kind.startswith(BINARY_TYPES) or (b"\0" in body[:1024] and not body.startswith(BOMS)):
        raise NotTextError(f"It is not text, but {len(body):,} bytes of {kind or 'binary data'}.")
    is_html = "html" in kind or (not kind and body.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")))
    decoded = decode(body, declared_encoding(body, header, is_html))
    if decoded.is_guess:
        print(f"It is not valid UTF-8, and was read as {decoded.encoding}, which is a guess.", file=sys.stderr)
    text = decoded.text.replace("\r\n", "\n")
    if is_html:
        return to_markdown(text, url)
    return spread_json(text) if "json" in kind else text


def declared_encoding(body: bytes, header: Message, is_html: bool) -> str | None:
    """What the header or else the page says, as a browser reads it. A byte-order mark outranks both."""
    labels = (header.get_content_charset(), EncodingDetector.find_declared_encoding(body, is_html))
    for label in () if body.startswith(BOMS) else labels:
        if encoding := webencodings.lookup(label or ""):
            return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name
    return None


def spread_json(text: str) -> str:
    """One value a line, so that lines can be read and searched. By token, since parsing would round the numbers."""
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return text
    parts, depth = [], 0
    for token in JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        line = "\n" + " " * min(depth, MAX_JSON_INDENT)
        if token in ("{", "[", ","):
            parts += token, line
        elif token in ("}", "]"):
            parts += line, token
        elif "\\u" in token:
            parts.append(json.dumps(json.loads(token), ensure_ascii=False))
        else:
            parts.append(": " if token == ":" else token)
    return "".join(parts) + "\n"


def to_markdown(html: str, url: str) -> str:
    page = BeautifulSoup(html, "lxml")
    title = " ".join(found.get_text().split()) if (found := page.select_one("head > title")) else ""
    base = absolute(url, found["href"]) if (found := page.select_one("base[href]")) else url
    for tag in page.select(f"head, {UNSEEN}, {HIGHLIGHTER_GUTTERS}"):
        tag.extract()
    # A fence cannot stand in a Markdown table, where highlighters put code to set line numbers beside it.
    for block in page.select("table pre"):
        for holder in block.find_parents(["td", "th", "tr", "thead", "tbody", "table"]):
            holder.name = "div"
    for link in page.select("a[href]"):
        link["href"] = "" if link["href"].startswith(("#", "javascript:", "data:")) else absolute(base, link["href"])
    mains = page.select("main, [role=main]")
    content = mains[0] if len(mains) == 1 and mains[0].get_text(strip=True) else page
    converter = Converter(heading_style="ATX", bullets="-", escape_asterisks=False, escape_underscores=False)
    try:
        text = converter.convert_soup(content).strip()
    except RecursionError:
        text = content.get_text("\n", strip=True)
    if not text:
        raise NotTextError("It has no text; it may need JavaScript, which is not run.")
    return f"# {title}\n\n{text}\n" if title and not text.startswith("# ") else f"{text}\n"


def absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


class Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The block's own characters, in a fence that nothing in it can close."""
        for line_break in el.find_all("br"):
            line_break.replace_with("\n")
        for line in el.find_all("div"):
            if not line.get_text().endswith("\n") and not str(line.next_sibling).startswith("\n"):
                line.append("\n")
        code = el.get_text().strip("\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
        holders = filter(None, (el.code, el, el.parent, el.parent and el.parent.parent))
        names = (LANGUAGE_CLASS.fullmatch(name) for holder in holders for name in holder.get("class", ()))
        language = next((name[1] for name in names if name), "")
        return f"\n\n{fence}{language}\n{code}\n{fence}\n\n" if code.strip() else ""

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return el.get("alt", "")
