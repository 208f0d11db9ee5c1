"""Frames whose Arrow stream does not say all that they hold."""

from datetime import date
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import frame, pipeline, tuples, versions

import pipetree


@pytest.mark.parametrize("ids", [[1, 2, 3], [10, 20, 30], [1, 3, 4]])
@pytest.mark.parametrize("drop", [True, False])
def test_a_pandas_index_with_a_name_is_a_column(ids, drop):
    history = pipeline()
    history.apply(sources={"t": pd.DataFrame({"id": ids, "name": list("abc")}).set_index("id", drop=drop)})
    assert versions(history) == [(id, name, True) for id, name in zip(ids, "abc", strict=True)]


def test_a_pandas_column_without_values_decides_no_type():
    history, empty = pipeline(), pd.DataFrame({"id": [1], "name": [float("nan")]})
    for day in [empty, pd.DataFrame({"id": [1], "name": ["a"]}), empty]:
        history.apply(sources={"t": day})
    assert versions(history) == [(1, None, False), (1, "a", False), (1, None, True)]
    assert empty["name"].dtype == "float64"


@pytest.mark.parametrize(("ids", "shown"), [([UUID(int=7), UUID(int=8)], str), ([b"\x00\xff", b"12"], bytes)])
def test_a_uuid_is_text_and_keys_of_it_or_of_bytes_are_found_and_erased(ids, shown):
    history, given = pipeline(), pd.DataFrame({"id": ids, "name": ["a", "b"]})
    history.apply(sources={"t": given})
    assert tuples(history.history("t", {"id": ids[0]}), "new") == [("a",)]
    history.erase("t", {"id": ids[0]})
    history.apply(sources={"t": given})
    assert versions(history) == [(shown(ids[1]), "b", True)]


def pages(*rows):
    batches = (pa.RecordBatch.from_pylist([row]) for row in rows)
    return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64(), "a": pa.int64()}), batches)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda: pages({"id": 1, "a": 1}, {"id": 2, "a": 1.5}), "Schema at index 1 was different"),
        (lambda: pages({"id": 1, "a": 1}, {"a": 3, "id": 2}), "Schema at index 1 was different"),
        (lambda: pl.DataFrame({"id": [1], "a": pl.Series([object()], dtype=pl.Object)}), "a holds Python objects"),
        (lambda: pd.DataFrame({"id": [1], "a": [pd.Period("2025-01")]}), "a: a table has no type for pandas.period"),
        (lambda: pd.DataFrame({"id": [1, 2], "a": [1, "x"]}), "t: the frame cannot be read.*column a"),
        (lambda: duckdb.sql("SELECT 1 AS id, DATE 'infinity' AS a"), "row 1, column a: the value is infinite"),
    ],
)
def test_values_that_would_be_stored_wrong_are_refused(given, message):
    with pytest.raises(pipetree.PipetreeError, match=message):
        pipeline().apply(sources={"t": given()})


def test_a_reader_that_has_been_read_does_not_empty_a_table():
    table = {"source": {"system": "app"}, "strategy": "replace"}
    history = pipetree.Pipeline({"systems": {"app": {"type": "frame"}}, "bronze": {"tables": {"t": table}}})
    reader = frame(a=1).to_reader()
    history.apply(sources={"t": reader})
    with pytest.raises(pipetree.SourceError, match="read already"):
        history.apply(sources={"t": reader})
    assert len(history.query("SELECT * FROM t")) == 1
    history.apply(sources={"t": reader.schema.empty_table()})
    assert len(history.query("SELECT * FROM t")) == 0


def test_a_dict_may_have_dates_and_sets():
    history = pipeline(merge={"first_valid_from": date(1900, 1, 1)}, tags={"daily"})
    history.apply(sources={"t": frame(a=1)}, tag="daily")
    assert tuples(history.query("SELECT CAST(_valid_from AS DATE) FROM t")) == [(date(1900, 1, 1),)]


def test_text_that_is_not_utf8_is_refused_until_it_is_decoded():
    history, latin = pipeline(), pa.array(["Müller".encode("latin-1")])
    with pytest.raises(pipetree.PipetreeError, match="not UTF-8"):
        history.apply(sources={"t": pa.table({"id": [1], "name": latin.view(pa.string())})})
    history.apply(sources={"t": pa.table({"id": [1], "name": [latin[0].as_py().decode("latin-1")]})})
    assert versions(history) == [(1, "Müller", True)]
