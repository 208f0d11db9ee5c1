"""Reads what the Rust API tells of several tables, and raises for those that have failed."""

import json
import warnings
from pathlib import Path
from typing import Any

from . import _native, errors
from .outcomes import Plan
from .run import Run, from_json


def checked_run(text: str, check: bool) -> Run:
    run = from_json(text)
    for warning in run.warnings:
        warnings.warn(_native.printable(warning), stacklevel=3)
    failures = []
    for table in run.tables:
        if table.status == "failed":
            failures.append((table.table_fqn, table.error_type or "", table.error_message or ""))
    if check and not run.succeeded:
        raise errors.of_failures(failures or [("the run", "", "a table was not run, as its parent had failed")], run)
    return run


def checked_tables(text: str) -> list[dict[str, Any]]:
    tables: list[dict[str, Any]] = json.loads(text)
    failures = []
    for table in tables:
        if "error_type" in table:
            failures.append((table["table"], table["error_type"], table["error_message"]))
    if failures:
        raise errors.of_failures(failures)
    return tables


def up_to_date(tables: list[dict[str, Any]]) -> list[Plan]:
    """The plans, unless one differs from the file that it was checked against."""
    plans, differences = [], ""
    for table in tables:
        differences += table.pop("difference") or ""
        plans.append(Plan(**table))
    if differences:
        shown = "\n".join(_native.printable(line) for line in differences.split("\n"))
        advice = "  help: if the change is meant, save them with plan(out=FOLDER)"
        raise errors.ConfigError(f"the saved plans are out of date\n{shown}{advice}")
    return plans


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
