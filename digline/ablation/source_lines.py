"""Finds the line of a project's tracked files that a text of a request came from."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from digline.ablation.edits import Edit
from digline.core.ablation.sentences import split_sentences
from digline.core.basics.diffing import diff_lines, diff_words
from digline.system import git
from digline.system.paths import walk_project

_LARGEST, _MOST_FILES, _MOST_VERSIONS = 1_000_000, 20_000, 10
#: In place of a commit's name, git takes this for its index.
_STAGED = ":0"
#: A piece of a sentence, which is what a template holds, has to be this many words long.
_PIECES = (8, 5, 3)
_SHORTEST_PIECE = 15
#: What stands between two words in a file: space, a line's end, or the seam of a string literal.
_BETWEEN = r"""(?:\s|\\n|\\t|\\\n|["']\s*\+?\s*[fr]?["'])+"""


class SourceLine(NamedTuple):
    """A line of a file, whose path is relative to the project."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class SourceLines:
    """A project's text files, read when the first line is looked for.

    :param commit: The approved one, if it is known. Files that differ from it are preferred.
    """

    def __init__(self, project: Path, commit: str | None = None) -> None:
        self._project = project
        self._commit = (commit or "").removesuffix("-dirty") or "HEAD"

    def of_edit(self, edit: Edit) -> SourceLine | None:
        """Where the new text is or, for one that was removed, where it was."""
        if edit.place.part in ("model", "settings") and "\n" not in edit.added:
            return self._of_setting(edit)
        if edit.place.part in ("tools", "settings"):
            return self._of_definition(edit)
        if not edit.added.strip():
            return self._of_removal(edit)
        first = split_sentences(edit.added.strip())[0]
        changed = [hunk.start for hunk in diff_words(edit.removed.strip(), first).hunks]
        return self.of_text(first, edit.around, changed[0] if edit.removed and changed else None)

    def of_text(
        self, text: str, around: Sequence[str] = (), changed_at: int | None = None
    ) -> SourceLine | None:
        """Where `text` is, or else a piece of it that has the character `changed_at`."""
        for piece in _pieces(text, changed_at):
            if found := self._best(_pattern(piece), _telling(piece), around):
                return found
        return None

    def _of_setting(self, edit: Edit) -> SourceLine | None:
        if not edit.added:
            return None
        value = edit.added.strip('"')
        written = re.escape(value.removesuffix(".0")) + r"(?:\.0)?(?![\w.-])"
        named = re.compile(rf"{re.escape(edit.part)}\W{{1,6}}{written}", re.IGNORECASE)
        alone = re.compile(rf"(?<![\w.-]){written}")
        found = self._best(named, "", ())
        return found or (self._best(alone, value, ()) if edit.part == "model" else None)

    def _of_definition(self, edit: Edit) -> SourceLine | None:
        """A tool or a schema is where its first new sentence is, or else where its name is."""
        old, new = edit.removed.splitlines(), edit.added.splitlines()
        for line in (line for sign, line in diff_lines(old, new) if sign == "+"):
            if prose := re.search(
                r'("(?:[^"\\]|\\.)* (?:[^"\\]|\\.)*"),?$', line.partition('": ')[2]
            ):
                sentences = split_sentences(json.loads(prose[1]))
                added = [each for each in sentences if each.strip() not in edit.removed]
                if found := self.of_text((added or sentences)[0]):
                    return found
        name = re.escape(edit.part.removeprefix("tool "))
        defined = re.compile(rf"""(?:\bdef |\bfunction |\bname["']?\s*[=:]\s*["']){name}\b""")
        return self._best(defined, "", ()) if edit.added else None

    def _of_removal(self, edit: Edit) -> SourceLine | None:
        """The line that now stands in its place, in a file that has lost the text."""
        following, preceding = (split_sentences(each.strip()) for each in edit.around)
        for neighbour in (*following[:1], *preceding[-1:]):
            if (found := self.of_text(neighbour, edit.around)) and self._has_lost(found.file, edit):
                return found
        return None

    def _has_lost(self, file: str, edit: Edit) -> bool:
        """Where git has no version of the file, a system prompt is taken to come from one file."""
        if not (earlier := self._earlier_versions(file)):
            return edit.place.part == "system prompt"
        return any(
            len(pattern.findall(then)) > len(pattern.findall(self._files[file]))
            for pattern in map(_pattern, _pieces(edit.removed))
            for then in earlier
        )

    def _earlier_versions(self, file: str) -> list[str]:
        """The approved text may have been committed after the approved commit, or only staged."""
        path = self._project / file
        recent = git.commits_changing(self._project, path, None, _MOST_VERSIONS)
        commits = [self._commit, _STAGED, *(commit for commit, _ in recent)]
        versions = {git.file_at(self._project, commit, path) for commit in commits}
        return [each.decode("utf-8", "replace") for each in versions if each is not None]

    def _best(
        self, pattern: re.Pattern[str], word: str, around: Sequence[str]
    ) -> SourceLine | None:
        """The one best match. Where two are as good, naming either could mislead."""
        near = {word for text in around for word in text.split()}
        ranked = []
        for file, text in self._files.items():
            for match in itertools.islice(pattern.finditer(text), 50) if word in text else ():
                context = text[max(match.start() - 200, 0) : match.end() + 200].split()
                rank = len(near.intersection(context)), file in self._changed
                ranked.append((rank, SourceLine(file, text.count("\n", 0, match.start()) + 1)))
        top = max((rank for rank, _ in ranked), default=None)
        best = [line for rank, line in ranked if rank == top]
        return best[0] if len({line.file for line in best}) == 1 else None

    @cached_property
    def _changed(self) -> set[str]:
        flags = ("--name-only", "--relative", "-z", "--end-of-options")
        return set(
            os.fsdecode(git.run(self._project, "diff", *flags, self._commit) or b"").split("\0")
        )

    @cached_property
    def _files(self) -> dict[str, str]:
        listed = git.run(self._project, "ls-files", "-z")
        names = os.fsdecode(listed).split("\0") if listed else walk_project(self._project)
        texts = {}
        for name in itertools.islice(names, _MOST_FILES):
            path = self._project / name
            with contextlib.suppress(OSError, UnicodeDecodeError):
                is_ours = ".digline" in Path(name).parts
                if not is_ours and path.is_file() and path.stat().st_size <= _LARGEST:
                    texts[name] = path.read_text("utf-8")
        return texts


def _pieces(text: str, changed_at: int | None = None) -> Iterator[list[str]]:
    """All the words of `text`, and then ever shorter runs of them that have `changed_at`."""
    words = list(re.finditer(r"\S+", text))
    needed = next((n for n, word in enumerate(words) if word.end() > (changed_at or 0)), 0)
    if words:
        yield [word[0] for word in words]
    for size in (size for size in _PIECES if size < len(words)):
        for start in range(len(words) - size + 1):
            piece = [word[0] for word in words[start : start + size]]
            has_change = changed_at is None or start <= needed < start + size
            if has_change and len(" ".join(piece)) >= _SHORTEST_PIECE:
                yield piece


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    """Finds these words in a text file, or in a string literal that escapes some of them."""
    forms = (
        dict.fromkeys([word, json.dumps(word)[1:-1], word.replace("'", "\\'")]) for word in words
    )
    return re.compile(_BETWEEN.join(f"(?:{'|'.join(map(re.escape, each))})" for each in forms))


def _telling(words: Sequence[str]) -> str:
    """A string that any file with these words has, and that is quicker to look for."""
    return max(re.findall(r"[A-Za-z0-9]+", " ".join(words)), key=len, default="")
