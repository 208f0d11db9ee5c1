"""The methods of a pipeline that tell what has happened and why. None of them writes to the warehouse."""

from __future__ import annotations

import json
import warnings

from . import _native, explanation
from ._arguments import Key, Names, RunName, Selection, Time, chosen, key_pairs, narrowing, optional_text, text
from .explanation import Explanation
from .rows import Rows


class Answers:
    _native: _native.Pipeline

    def _run_id(self, run: RunName, selection: Selection) -> int:
        return self._native.run_id(text(run), chosen(selection))

    def _run_ids(self, run: RunName, select: Names | None) -> list[tuple[int, list[str]]]:
        return self._native.run_ids(text(run), narrowing("select", select))

    def describe(self, table: str | None = None) -> Rows:
        """A table's columns, or else the tables, each with its description."""
        return Rows(self._native.describe(table))

    def log(self, select: Names | None = None, *, limit: int | None = 20) -> Rows:
        """The run log's rows of the newest runs, with the newest first. `limit=None` gives all."""
        return Rows(self._native.log(dict(select=narrowing("select", select), limit=limit)))

    def executed_sql(self, run: RunName, *, select: Names | None = None) -> list[str]:
        """The scripts that a run executed."""
        return [script for one in self._run_ids(run, select) for script in self._native.executed_sql(*one)]

    def settings_diff(self, run: RunName, *, select: Names | None = None) -> str:
        """How a run's settings and queries differ from those of the loads before it, as a unified diff."""
        return "".join(self._native.settings_diff(*one) for one in self._run_ids(run, select))

    def explain(
        self, table: str, key: Key, *, on: Time | None = None, run: RunName | None = None, pending: bool = False
    ) -> list[Explanation]:
        """Where a key's rows went, and which rule decided. It tells of the table's last run, or of each that is named."""
        if sum([on is not None, run is not None, pending]) > 1:
            raise TypeError("give only one of `on`, `run` and `pending`")
        keywords = dict(key=key_pairs(key), on=optional_text(on), run=optional_text(run), pending=pending)
        return [explanation.from_json(answer) for answer in json.loads(self._native.explain(table, keywords))]

    def history(self, table: str, key: Key) -> Rows:
        """One key's life, with a row for each change of a column. The values are text."""
        return Rows(self._native.history(table, key_pairs(key)))

    def history_sql(self, table: str, key: Key) -> str:
        """The steps that give that answer."""
        return self._native.history_sql(table, key_pairs(key))

    def _span(
        self,
        table: str,
        run: RunName | None,
        from_: Time | None,
        to: Time | None,
        pending: bool,
        redo_from: Time | None,
    ) -> dict[str, object]:
        if sum([run is not None, from_ is not None, pending]) > 1:
            raise TypeError("give only one of `run`, `from_` and `pending`")
        if (to is not None and from_ is None) or (redo_from is not None and not pending):
            raise TypeError("`to` goes with `from_`, and `redo_from` with `pending`")
        times = dict(from_=optional_text(from_), to=optional_text(to), redo_from=optional_text(redo_from))
        return dict(times, run=None if run is None else self._run_id(run, {"select": table}), pending=pending)

    def diff(
        self,
        table: str,
        *,
        run: RunName | None = None,
        from_: Time | None = None,
        to: Time | None = None,
        pending: bool = False,
        redo_from: Time | None = None,
        summary: bool = False,
    ) -> Rows:
        """What a run did to a table, by default its last; or the net change between two times; or what is pending.

        The columns are those of `history`. With `summary` they are counts, by kind and by column. A guard that would
        refuse pending changes gives a warning.
        """
        span = self._span(table, run, from_, to, pending, redo_from)
        rows, refusals = self._native.diff(table, dict(span, summary=summary))
        for refusal in refusals:
            warnings.warn(_native.printable(f"a guard would refuse this run: {refusal}"), stacklevel=2)
        return Rows(rows)

    def diff_sql(
        self,
        table: str,
        *,
        run: RunName | None = None,
        from_: Time | None = None,
        to: Time | None = None,
        pending: bool = False,
        redo_from: Time | None = None,
        summary: bool = False,
    ) -> str:
        """The steps that give that answer."""
        return self._native.diff_sql(
            table, dict(self._span(table, run, from_, to, pending, redo_from), summary=summary)
        )

    def quarantine(self, table: str, *, run: RunName | None = None) -> Rows:
        """The rows that a run has set aside. Without a run, that is the last that loaded the table."""
        return Rows(self._native.quarantine(table, None if run is None else self._run_id(run, {"select": table})))
