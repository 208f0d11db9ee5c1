import pickle
import re
from pathlib import Path

import polars as pl
import pytest
from support import SCD2, config, frame, pipeline, versions

import pipetree


def test_a_failed_table_raises_its_kind_with_the_run_and_the_advice_works():
    history = pipeline()
    history.apply(sources={"t": frame(a=1, b=2, c=3)})
    with pytest.raises(pipetree.SnapshotGuardError, match="bronze.t: 2 of 3 active keys are missing") as raised:
        history.apply(sources={"t": frame(a=1)})
    assert isinstance(raised.value, pipetree.PipetreeError)
    assert [(table.status, table.rows_read) for table in raised.value.run.tables] == [("failed", 1)]
    assert pickle.loads(pickle.dumps(raised.value)).run == raised.value.run
    assert len(versions(history)) == 3

    run = history.apply(sources={"t": frame(a=1)}, check=False)
    assert (run.succeeded, run.tables[0].error_type) == (False, "SnapshotGuardError")
    assert history.apply(sources={"t": frame(a=1)}, max_missing_ratio=1).tables[0].deleted == 2


def test_other_tables_still_run():
    two = config()
    two["bronze"]["tables"]["u"] = {"source": {"system": "app"}, **SCD2}
    with pytest.raises(pipetree.SourceError, match="bronze.u: app is of type frame, and no rows were given") as raised:
        pipetree.Pipeline(two).apply(sources={"t": frame(a=1)})
    assert [table.status for table in raised.value.run.tables] == ["succeeded", "failed"]


def test_an_error_before_a_run_has_none():
    with pytest.raises(pipetree.ConfigError, match="(?s)bronze.tables.t.strategy.*scd2") as raised:
        pipeline(strategy="scd22")
    assert raised.value.run is None
    assert not re.search(r"line \d", str(raised.value))


def test_a_query_that_fails_while_it_runs_raises_at_once():
    with pytest.raises(pipetree.SqlError, match="zero"):
        pipeline().query("SELECT 1 / (value - 5) FROM range(10)")


def test_rows_that_no_load_would_read_are_refused():
    Path("u.sql").write_text("SELECT id FROM bronze.t WHERE _is_current")
    layers = pipetree.Pipeline({**config(), "gold": {"tables": {"u": {"logic": "u.sql", "strategy": "replace"}}}})
    dated = pipeline({"type": "csv", "path": "t_{date}.csv"})
    rows = frame(a=1)
    for history, keywords, message in [
        (layers, dict(sources={"tt": rows}), "tt"),
        (layers, dict(sources={"u": rows}), "its rows come from its `logic`"),
        (layers, dict(sources={"t": rows}, select="u"), "not selected"),
        (layers, dict(sources={"t": rows, "bronze.t": rows}), "given twice"),
        (dated, dict(sources={"t": rows}), "date by date"),
    ]:
        with pytest.raises(pipetree.ConfigError, match=message):
            history.apply(**keywords)
    assert not Path("warehouse/bronze").exists()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        (dict(sources={"t": [{"id": 1}]}), TypeError, "t: list has no __arrow_c_stream__"),
        (dict(sources={"t": pl.Series([1])}), pipetree.SourceError, "not one column"),
        (dict(sources={"t": pl.DataFrame()}), pipetree.SourceError, "has no columns"),
        (dict(sources=frame(a=1)), TypeError, "name each frame's table"),
        (dict(selct="t"), TypeError, "selct"),
        (dict(select=[]), pipetree.ConfigError, "`select` is empty"),
        (dict(init="no"), TypeError, "init: "),
        (dict(as_of="yesterday"), pipetree.ConfigError, "as_of: "),
        (dict(memory_limit=5), pipetree.ConfigError, "memory_limit: write a size of at least 1MiB"),
        (dict(max_workers=0), pipetree.ConfigError, "max_workers: "),
    ],
)
def test_a_wrong_argument_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        pipeline().apply(**keywords)


def test_verify_raises_for_a_damaged_table():
    history = pipeline()
    history.apply(sources={"t": frame(a=1)})
    file = next(Path("warehouse/bronze/t").rglob("*.parquet"))
    file.unlink()
    with pytest.raises(pipetree.TableError, match=file.name):
        history.verify()


def test_a_likely_mistake_in_the_config_is_a_warning():
    with pytest.warns(UserWarning, match="NO_SUCH_PATH"):
        pipeline({"type": "csv", "path": {"secret": "no-such-path"}})


def test_validate_refuses_a_query_that_does_not_say_which_versions_it_means():
    Path("u.sql").write_text("SELECT id FROM bronze.t")
    history = pipetree.Pipeline({**config(), "gold": {"tables": {"u": {"logic": "u.sql", "strategy": "replace"}}}})
    with pytest.raises(pipetree.ConfigError, match="which versions"):
        history.validate()
