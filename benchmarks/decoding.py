"""How often a file is read exactly, by kind and length, with our detector and with two others.

    pip install faust-cchardet
    python -m benchmarks.decoding

The texts are the translated messages of Debian's programs, so it needs their catalogs in /usr/share/locale.
"""

import argparse
import gettext
import random
from collections.abc import Callable

import cchardet
import charset_normalizer

from ctxbox.base.decoding import decode

PROGRAMS = ("apt", "dpkg", "glib20", "gtk30", "shared-mime-info")  # the options were chosen on other programs' messages
LINES = (1, 3, 40)
FILES = 50
FILLER = "2024-01-01 INFO request served in 12 ms\n"
EVERY = ("zh_CN", "zh_TW", "ja", "ko", "de", "fr", "ru", "pl")
KINDS = {  # name: languages, encoding, lines of ASCII before each line, bytes added
    "UTF-8": (EVERY, "utf-8", 0, b""),
    "UTF-8, a stray byte, CJK": (("zh_CN", "ja", "ko"), "utf-8", 0, b"odd \xff byte\n"),
    "UTF-8, a stray byte, Latin": (("de", "fr", "pl"), "utf-8", 0, b"odd \xff byte\n"),
    "UTF-8, cut short": (EVERY, "utf-8", 0, b"\xe4\xb8"),
    "UTF-16": (EVERY, "utf-16", 0, b""),
    "UTF-16, no mark": (EVERY, "utf-16-le", 1, b""),
    "GBK": (("zh_CN",), "gbk", 0, b""),
    "GBK amid ASCII": (("zh_CN",), "gbk", 20, b""),
    "Big5": (("zh_TW",), "big5", 0, b""),
    "Shift JIS": (("ja",), "cp932", 0, b""),
    "EUC-JP": (("ja",), "euc_jp", 0, b""),
    "EUC-KR": (("ko",), "euc_kr", 0, b""),
    "Windows-1252": (("de", "fr"), "cp1252", 0, b""),
    "Windows-1250": (("pl", "cs"), "cp1250", 0, b""),
    "Windows-1251": (("ru", "uk"), "cp1251", 0, b""),
    "Windows-1253": (("el",), "cp1253", 0, b""),
    "Windows-1254": (("tr",), "cp1254", 0, b""),
    "Windows-874": (("th",), "cp874", 0, b""),
    "ISO-8859-2": (("pl", "cs"), "iso8859-2", 0, b""),
    "KOI8-R": (("ru",), "koi8-r", 0, b""),
    "DOS 866": (("ru",), "cp866", 0, b""),
}


def with_cchardet(content: bytes) -> str:
    try:
        return content.decode(cchardet.detect(content)["encoding"] or "utf-8", "replace")
    except LookupError:  # it names some encodings that Python lacks
        return ""


def with_charset_normalizer(content: bytes) -> str:
    best = charset_normalizer.from_bytes(content).best()
    return str(best) if best else content.decode(errors="replace")


READERS: dict[str, Callable[[bytes], str]] = {
    "chardet (ours)": lambda content: decode(content).text,
    "faust-cchardet": with_cchardet,
    "charset-normalizer": with_charset_normalizer,
}


def messages(locales: str, language: str, encoding: str) -> list[str]:
    """Short ones that have more than ASCII, and that the encoding can hold."""
    found = []
    for program in PROGRAMS:
        catalog = gettext.translation(program, locales, [language], fallback=True)
        found += [text.strip() for key, text in getattr(catalog, "_catalog", {}).items() if key and len(text) < 80]
    usable = [text for text in found if not text.isascii() and text.encode(encoding, "ignore").decode(encoding) == text]
    if len(usable) < max(LINES):
        raise SystemExit(f"{locales} has too few messages in {language}")
    return usable


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locales", default="/usr/share/locale")
    locales = parser.parse_args().locales
    chance = random.Random(7)
    print(f"Percent read exactly, of {FILES} files with each of {LINES} lines\n| Kind | {' | '.join(READERS)} |")
    for kind, (languages, encoding, filler, added) in KINDS.items():
        pools = [messages(locales, language, encoding) for language in languages]
        scores: dict[str, list[str]] = {name: [] for name in READERS}
        for count in LINES:
            drawn = (chance.sample(chance.choice(pools), count) for _ in range(FILES))
            files = [
                "".join(f"{FILLER * filler}{line}\n" for line in lines).encode(encoding) + added for lines in drawn
            ]
            for name, read in READERS.items():
                right = sum(read(content) == content.decode(encoding, "replace") for content in files)
                scores[name].append(str(100 * right // FILES))
        print(f"| {kind} | {' | '.join(', '.join(row) for row in scores.values())} |")


if __name__ == "__main__":
    main()
