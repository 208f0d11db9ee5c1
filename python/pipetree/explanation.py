"""Why a run did to one key what it did."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class DeliveredRow:
    """A row of the extract that has the key. It has a `line`, or else a `row` number if its source keeps an order."""

    file: str
    line: int | None
    row: int | None
    fate: str
    """`kept`, `unreadable`, `filtered`, `quarantined`, `dropped`, `duplicate` or `known`."""


@dataclass(frozen=True)
class ExplainedStep:
    step: str
    text: str
    when: str | None
    """The `WHEN` that has decided."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """One key of one table in one run. It prints as `pipetree explain` does."""

    table: str
    key: dict[str, object]
    execution_id: int | None
    """It is `None` for a pending run."""
    time: str
    outcomes: list[str]
    rows: list[DeliveredRow]
    steps: list[ExplainedStep]
    parents: list[Explanation]
    """For a `logic` table, the same for the parents' rows that fed the key."""
    text: str
    sql: str | None
    """The steps that were run for it. It is `None` if the run could not be had again."""

    def __repr__(self) -> str:
        return self.text


def from_json(answer: dict[str, Any]) -> Explanation:
    answer["execution_id"] = answer.pop("_execution_id")
    answer["rows"] = [DeliveredRow(**row) for row in answer["rows"]]
    answer["steps"] = [ExplainedStep(**step) for step in answer["steps"]]
    answer["parents"] = [from_json(parent) for parent in answer["parents"]]
    return Explanation(**answer)
