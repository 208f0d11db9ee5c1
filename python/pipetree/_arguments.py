"""Turns Python's values into those of the command line, which the Rust API reads."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import TypedDict

from .errors import ConfigError

AnyPath = str | os.PathLike[str]
Names = str | Iterable[str]
Time = str | date
"""An ISO date or time, a `date` or a `datetime`. One without a zone is in UTC."""
RunName = int | str | date
"""A run's id, or the date that it stands for."""
Size = int | str
"""Bytes, or text such as `2GiB`."""
Key = Mapping[str, object]
"""Columns with their values. `None` is NULL."""


class Selection(TypedDict, total=False):
    """The keywords that choose tables. Without any, it is all of them."""

    select: Names | None
    tag: Names | None
    exclude_tag: Names | None
    with_dependents: bool
    with_ancestors: bool


def names(given: Names | None) -> list[str]:
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(given)


def narrowing(keyword: str, given: Names | None) -> list[str]:
    """An empty list is refused, because a program that has found no table to work on does not mean all of them."""
    chosen = names(given)
    if given is not None and not chosen:
        raise ConfigError(f"`{keyword}` is empty\n  help: name at least one, or leave it out for all")
    return chosen


def chosen(selection: Selection) -> dict[str, object]:
    for keyword in selection:
        if keyword not in Selection.__annotations__:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
    return {
        **selection,
        "select": narrowing("select", selection.get("select")),
        "tag": narrowing("tag", selection.get("tag")),
        "exclude_tag": names(selection.get("exclude_tag")),
    }


def text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    return value.isoformat() if isinstance(value, date) else str(value)


def optional_text(value: object) -> str | None:
    return None if value is None else text(value)


def config_value(value: object) -> object:
    """What stands in a config for a value that JSON has no type for."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, os.PathLike | date | timedelta):
        return text(value)
    raise TypeError(f"a config cannot hold {value!r}; write it as text")


def times(given: Time | Iterable[Time] | None) -> list[str]:
    if given is None:
        return []
    return [text(given)] if isinstance(given, str | date) else [text(time) for time in given]


def key_pairs(key: Key | None) -> list[tuple[str, str]]:
    if key is None:
        return []
    if not isinstance(key, Mapping):
        raise TypeError(f"key: {type(key).__name__} names no column; write it as {{COLUMN: value}}")
    return [(column, optional_text(value) or "") for column, value in key.items()]


def optional_path(path: AnyPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def local_path(path: AnyPath) -> Path:
    # A URL would otherwise become a local folder named `s3:`.
    if "://" in os.fspath(path):
        raise ConfigError(f"{path!r} is not a local path\n  help: copy the result to its URL afterwards")
    return Path(path)
