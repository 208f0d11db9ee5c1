"""Results, in the form that every frame library takes."""

import warnings
from html import escape
from typing import Protocol

from . import _native
from ._arguments import AnyPath, local_path

_SHOWN_ROWS = 40


class ArrowStream(Protocol):
    """A Polars or pandas DataFrame, a pyarrow Table or RecordBatchReader, a DuckDB relation, or `Rows`."""

    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


class Rows:
    """Give it to `polars.DataFrame`, `pyarrow.table` or `pandas.DataFrame.from_arrow`, or name it in DuckDB's SQL.

    That can be done any number of times, and all share its memory.
    """

    def __init__(self, rows: _native.Rows, *, fetch: bool = True) -> None:
        self._rows = rows
        if fetch:
            # An error is then ours, and not one that another library has passed on as text.
            rows.count()

    @property
    def columns(self) -> list[str]:
        return self._rows.columns()

    def __len__(self) -> int:
        return self._rows.count()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """The interface lets it pass over `requested_schema`. The caller then casts."""
        return self._rows.stream()

    def write(self, path: AnyPath, *, escape_formulas: bool = False, exact: bool = False) -> None:
        """Writes a .csv, .json, .parquet or .xlsx file, which appears whole or not at all.

        In CSV, text that a spreadsheet would run gets an apostrophe, unless `exact` is true.
        """
        if escape_formulas and exact:
            raise TypeError("give `escape_formulas` or `exact`, not both")
        escaped = self._rows.write(local_path(path), escape_formulas, exact)
        if escaped > 0 and not escape_formulas:
            said = f"{escaped} value(s) got an apostrophe, as a spreadsheet would run them"
            warnings.warn(f"{said}; `exact=True` leaves them as they are", stacklevel=2)

    def _count_line(self) -> str:
        shown = f", of which these are the first {_SHOWN_ROWS}" if len(self) > _SHOWN_ROWS else ""
        return f"{len(self)} row(s){shown}"

    def __repr__(self) -> str:
        return self._rows.table(_SHOWN_ROWS) + self._count_line()

    def _repr_html_(self) -> str:
        header = "".join(f"<th>{escape(_native.printable(name))}</th>" for name in self.columns)
        body = ""
        for row in self._rows.cells(_SHOWN_ROWS):
            body += "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>"
        # Without these classes, a notebook sets the text between two dollar signs as a formula.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table><p>{self._count_line()}</p>"
