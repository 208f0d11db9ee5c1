"""What a run did."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from . import _native


@dataclass(frozen=True)
class SourceFile:
    """A file that a run read. For a database or a frame, `size` is the number of rows."""

    path: str
    size: int
    blake3: str


@dataclass(frozen=True)
class CheckOutcome:
    name: str
    on_failure: str
    failed_rows: int


@dataclass(frozen=True, repr=False)
class TableRun:
    """One table in one run: a row of the run log, whose `_execution_id` is `execution_id` here."""

    execution_id: int
    table_fqn: str
    layer: str
    strategy: str
    operation: str
    status: str
    attempts: int
    started_at: datetime
    ended_at: datetime
    duration_ms: int
    run_time: datetime | None
    rows_read: int
    rows_written: int
    null_keys_dropped: int
    deletes_ignored: int
    duplicates_dropped: int
    inserted: int
    updated: int
    deleted: int
    snapshot_deleted: int
    late: int
    unchanged: int
    quarantined: int
    rows_filtered: int
    passed_over: int
    missing_ratio: float | None
    missing_limit: float | None
    schema_changes: list[str]
    error_type: str | None
    error_message: str | None
    run_tags: list[str]
    notes: list[str]
    table_version: int | None
    sql_sha256: str | None
    source_files: list[SourceFile]
    checks: list[CheckOutcome]
    source_age_ms: int | None
    slot_bytes: int | None
    warnings: list[str]
    settings_sha256: str | None
    quoted: list[dict[str, int | None]] | None
    """Where the notes and the error message quote values, as the run log has it."""
    user_name: str | None
    host: str | None
    flags: list[str]
    git_commit: str | None
    reason: str | None

    @property
    def failed(self) -> bool:
        """Whether the table should have run and did not succeed."""
        return self.status in ("failed", "upstream_failed")

    def __repr__(self) -> str:
        line = f"{self.table_fqn}: {self.status}"
        if self.error_type:
            line += f", {self.error_type}"
        for count in ("rows_read", "inserted", "updated", "deleted", "unchanged", "late", "quarantined"):
            if getattr(self, count):
                line += f", {getattr(self, count)} {count.removeprefix('rows_')}"
        return "\n  ".join(_native.printable(text) for text in [line, *self.notes])


@dataclass(frozen=True, repr=False)
class Run:
    """A run has a `TableRun` for each table, and for each date of a table with dates."""

    execution_id: int
    """Where dated extracts make several runs, it is the first one's."""
    tables: list[TableRun]
    warnings: list[str]
    """What went wrong without failing a table, such as writing the run log."""

    @property
    def succeeded(self) -> bool:
        return not any(table.failed for table in self.tables)

    def __repr__(self) -> str:
        lines = [repr(table) for table in self.tables if table.status != "skipped"]
        return "\n".join([f"Run {self.execution_id}", *lines])


def _time(text: str) -> datetime:
    # Python 3.10 does not read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _table_run(record: dict[str, Any]) -> TableRun:
    record["execution_id"] = record.pop("_execution_id")
    for name in ("started_at", "ended_at", "run_time"):
        if record[name] is not None:
            record[name] = _time(record[name])
    record["source_files"] = [SourceFile(**file) for file in record["source_files"]]
    record["checks"] = [CheckOutcome(**check) for check in record["checks"]]
    return TableRun(**record)


def from_json(text: str) -> Run:
    run = json.loads(text)
    return Run(run["execution_id"], [_table_run(record) for record in run["tables"]], run["warnings"])
