"""File patterns, in which only `{field}` and `*` are special.

`{field:2}` takes exactly two characters. `{{`, `}}` and `{*}` stand for `{`, `}` and `*`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gdm import locations
from gdm.errors import InputError
from gdm.signals.folders import Folders

_ESCAPES = {"{": "{{", "}": "}}", "*": "{*}"}
_LITERALS = {escaped: character for character, escaped in _ESCAPES.items()}
_TOKEN = re.compile(
    r"\{\{|\}\}|\{\*\}|(?P<star>\*+)|[^{}*]+|(?P<stray>\})"
    r"|\{(?P<name>[A-Za-z]\w*)(?::(?P<width>[1-9]\d?))?\}|(?P<unclosed>\{)",
    re.ASCII,
)


@dataclass(frozen=True)
class _Wildcard:
    name: str | None = None
    width: int | None = None


_Token = str | _Wildcard


def escape(text: str) -> str:
    """Return the pattern that matches only `text`."""
    return "".join(_ESCAPES.get(character, character) for character in text)


def field_names(pattern: str) -> list[str]:
    """Return the pattern's fields in order. Raises InputError if it is malformed."""
    wildcards = (token for token in _tokens(pattern) if isinstance(token, _Wildcard))
    return list(dict.fromkeys(token.name for token in wildcards if token.name))


def check_unambiguous(pattern: str) -> None:
    """Raise InputError if two wildcards of unknown width touch."""
    seen: set[str | None] = set()
    was_open = False
    for token in _tokens(pattern):
        is_open = isinstance(token, _Wildcard) and not token.width and token.name not in seen
        if is_open and was_open:
            raise InputError(
                "in files, nothing says where one field ends and the next begins; "
                "give the first a width, as in {subject:2}"
            )
        if isinstance(token, _Wildcard) and token.name:
            seen.add(token.name)
        was_open = is_open


def fill(pattern: str, fields: dict[str, str]) -> str:
    """Return the pattern as a path, with the known fields put in."""
    return "".join(
        token if isinstance(token, str) else f"{{{token.name}}}" if token.name else "*"
        for token in _tokens(pattern, fields)
    )


def match(
    pattern: str, folders: Folders, known: dict[str, str] | None = None
) -> list[tuple[str, dict[str, str]]]:
    """Return each file that an absolute pattern matches, with its fields.

    A wildcard takes as few characters as it can, and never a `/` or a name's leading dot.
    """
    parts = pattern.split("/")
    n_root = 3 if locations.is_remote(pattern) else 1
    return sorted(
        _descend("/".join(parts[:n_root]), parts[n_root:], known or {}, folders),
        key=lambda found: found[0],
    )


def _descend(
    folder: str, parts: list[str], fields: dict[str, str], folders: Folders
) -> Iterator[tuple[str, dict[str, str]]]:
    for index, part in enumerate(parts):
        tokens = _tokens(part, fields)
        if any(isinstance(token, _Wildcard) for token in tokens):
            expression = _compile(tokens)
            for name in folders.names(folder):
                found = expression.fullmatch(name)
                if found and (part.startswith(".") or not name.startswith(".")):
                    more = fields | found.groupdict()
                    yield from _descend(f"{folder}/{name}", parts[index + 1 :], more, folders)
            return
        folder = f"{folder}/{fill(part, fields)}"
    if folders.exists(folder):
        yield folder, fields


def _tokens(text: str, known: dict[str, str] | None = None) -> list[_Token]:
    tokens: list[_Token] = []
    for found in _TOKEN.finditer(text):
        if found["stray"] or found["unclosed"]:
            raise InputError(
                f"'{text}' has a brace that is no part of a field such as {{subject}}; "
                "write {{ or }} for a brace in a name"
            )
        if name := (found["name"] or "").lower():
            width = int(found["width"]) if found["width"] else None
            tokens.append(known[name] if known and name in known else _Wildcard(name, width))
        else:
            tokens.append(_Wildcard() if found["star"] else _LITERALS.get(found[0], found[0]))
    return tokens


def _compile(tokens: list[_Token]) -> re.Pattern[str]:
    """Close each wildcard with what follows it in an atomic group, so matching cannot blow up."""
    groups, seen = [""], set()
    for token in tokens:
        if isinstance(token, str):
            groups[-1] += re.escape(token)
        elif token.name is None:
            groups.append(".*?")
        elif token.name in seen:
            groups[-1] += f"(?P={token.name})"
        elif token.width:
            groups[-1] += f"(?P<{token.name}>.{{{token.width}}})"
        else:
            groups.append(f"(?P<{token.name}>.+?)")
        if isinstance(token, _Wildcard):
            seen.add(token.name)
    return re.compile("".join(f"(?>{group})" for group in groups[:-1]) + groups[-1], re.DOTALL)
