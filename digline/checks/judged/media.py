"""Keeps images and other encoded files out of the text that a judge reads."""

from __future__ import annotations

import re

#: Base64, which may be wrapped into lines, and escaped as in JSON text.
_BASE64 = r"[A-Za-z0-9+/_-]{40,}+(?:(?:\r?\n|(?:\\r)?\\n)[A-Za-z0-9+/_-]{60,}+)*+={0,2}"
#: How PNG, JPEG, GIF, WebP or WAV, PDF and MP3 begin in base64. Most APIs take that with no URL.
_SIGNATURES = "iVBORw0KGg|/9j/|R0lGOD|UklGR|JVBERi0|SUQz"
_ENCODED_FILE = re.compile(
    rf"data:(?P<type>[\w.+-]{{1,40}}/[\w.+-]{{1,80}})(?:;[\w.=-]{{1,80}}){{0,4}};base64,{_BASE64}"
    rf"|(?<![A-Za-z0-9+/])(?:{_SIGNATURES}){_BASE64}"
)


def without_media(text: str) -> str:
    """`text` with a short note in place of each encoded file, which no model can read as text."""
    return _ENCODED_FILE.sub(lambda found: f"[{found['type'] or 'a file'}, not shown]", text)
