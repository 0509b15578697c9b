"""Names in files that do not declare an encoding.

Text is UTF-8, and no code page is ever guessed. Other bytes are carried as lone surrogates, so names compare by their
bytes and never merge.
"""

import json
import re
from codecs import BOM_UTF8

from ..errors import Jigsaw3DError

GIVE_ENCODING = "pass --encoding with its code page (such as cp1252)"
_WINDOWS_CODE_PAGES = tuple(f"cp{number}" for number in (*range(1250, 1259), 874, 932, 936, 949, 950))
_SURROGATE = re.compile("[\udc80-\udcff]")


def check_encoding(encoding: str) -> None:
    try:
        is_code_page = b"a.png\xe9".decode(encoding, "backslashreplace").startswith("a.png")
    except (LookupError, ValueError):
        is_code_page = False
    if not is_code_page:
        raise Jigsaw3DError(f"--encoding {encoding}: is not a code page; give one such as cp1252, cp1251 or cp932")


def as_utf8(data: bytes) -> bytes:
    """A text file with UTF-16 and UTF-32 converted, and with no byte-order mark. Code-page bytes stay as they are."""
    encoding = json.detect_encoding(data)
    return data.removeprefix(BOM_UTF8) if encoding.startswith("utf-8") else data.decode(encoding, "replace").encode()


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def is_legacy(text: str) -> bool:
    """Whether it holds bytes that are not UTF-8."""
    return _SURROGATE.search(text) is not None


def readable(text: str, encoding: str | None) -> str:
    """As valid Unicode. Bytes that are not UTF-8 are read in the code page, or with none are written as escapes."""
    if not is_legacy(text):
        return text
    return text.encode("utf-8", "surrogateescape").decode(encoding or "utf-8", "backslashreplace")


def spellings(name: str, encoding: str | None) -> list[str]:
    """The name, then each text that Windows saves as the same bytes. They serve only to find a thing of that name."""
    code_pages = [encoding] if encoding else _WINDOWS_CODE_PAGES
    texts = (readable(name, code_page) for code_page in code_pages) if is_legacy(name) else ()
    return list(dict.fromkeys([name, *(text for text in texts if text.count("\\") <= name.count("\\"))]))
