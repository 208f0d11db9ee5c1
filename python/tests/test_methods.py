"""Each command as a method."""

import os
import re
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import duckdb
import pytest
from support import config, frame, pipeline, tuples, versions

import pipetree


def test_there_is_a_method_for_each_command_about_a_pipeline():
    usage = subprocess.run([sys.executable, "-m", "pipetree", "--help"], capture_output=True, text=True).stdout
    commands = set(re.findall(r"^  ([a-z]+)  ", usage, re.MULTILINE))
    methods = {name.removesuffix("_") for name in dir(pipetree.Pipeline)}
    assert commands - methods == {"timeline", "cluster", "completions", "help"}


def test_new_validate_plan_and_apply_with_a_file_whatever_the_current_folder_becomes():
    Path("product.csv").write_text("id,name\n1,Pen\n2,Pen\n")
    [new] = pipetree.Pipeline.new("product.csv")
    assert (new.table, new.key, new.rows) == ("bronze.product", ["id"], 2)
    history, home = pipetree.Pipeline(warehouse="elsewhere"), Path.cwd()
    os.mkdir("other")
    os.chdir("other")
    assert history.validate() == []
    [plan] = history.plan()
    run = history.apply(as_of=date(2025, 3, 1), memory_limit="1GiB")
    assert run.tables[0].run_time == datetime(2025, 3, 1, tzinfo=timezone.utc)
    assert repr(run) == f"Run {run.execution_id}\nbronze.product: succeeded, 2 read, 2 inserted"
    assert history.executed_sql(run.execution_id) == [plan.sql]
    assert (home / "elsewhere/bronze/product").is_dir()
    assert "systems" in pipetree.Pipeline.schema()["properties"]


def test_selection_and_the_graph():
    Path("u.sql").write_text("SELECT id FROM bronze.t WHERE _is_current")
    gold = {"tables": {"u": {"logic": "u.sql", "strategy": "replace", "tags": ["daily"]}}}
    history = pipetree.Pipeline({**config(), "gold": gold})
    assert history.tags() == {"daily": ["gold.u"]}
    assert history.graph(tag="daily") == [pipetree.TableInfo("gold.u", "replace", ["bronze.t"], ["daily"])]
    assert [info.table for info in history.graph(select=["u"], with_ancestors=True)] == ["bronze.t", "gold.u"]
    assert "t0 --> t1" in history.mermaid()
    run = history.apply(sources={"t": frame(a=1)}, exclude_tag="daily")
    assert [table.status for table in run.tables] == ["succeeded", "skipped"]


def test_saved_plans_are_checked():
    sources = {"t": frame(a=1)}
    [plan] = pipeline().plan(sources=sources, out="plans")
    assert Path("plans/bronze.t.sql").read_text() == plan.sql
    pipeline().plan(sources=sources, check="plans")
    with pytest.raises(pipetree.ConfigError, match=r"(?s)out of date.*\+-- bronze.t: scd1"):
        pipeline(strategy="scd1").plan(sources=sources, check="plans")


def test_a_team_s_project():
    least = {"logic": {"sql": "SELECT id FROM t WHERE _is_current AND id >= var('LEAST')"}, "strategy": "replace"}
    project = {
        **config(),
        "vars": {"LEAST": 1},
        "environments": {"dev": {"defaults": {"warehouse": "sandbox"}}},
        "gold": {"tables": {"d": least}},
    }
    production = pipetree.Pipeline(project)
    production.apply(sources={"t": frame(a=1, b=2)})
    own = pipetree.Pipeline(project, env="dev", vars={"LEAST": 2})
    own.apply(select="gold", defer="warehouse")
    assert tuples(own.query("SELECT name FROM d JOIN t USING (id)", defer="warehouse")) == [("b",)]

    production.plan(sources={"t": frame(a=1)}, out="plans")
    production.plan(check="plans")
    least["logic"] = {"sql": "SELECT nope FROM t WHERE _is_current"}
    with pytest.raises(pipetree.ConfigError, match="nope"):
        pipetree.Pipeline(project).validate()

    Path("tests").mkdir()
    Path("tests/d.yaml").write_text('[{name: one, steps: [{given: {t: "id,name\\n1,a"}, expect: {d: "id\\n2"}}]}]')
    with pytest.raises(pipetree.CheckError, match=r"(?s)one: step 1.*\+ 1"):
        production.test()
    assert [story.updated for story in production.test(update=True)] == [1]
    assert [story.faults for story in production.test("one")] == [[]]

    production.alter("t", rename_column=("name", "label"))
    assert tuples(production.query("SELECT label FROM t ORDER BY id")) == [("a",), ("b",)]
    with pytest.raises(TypeError, match="give one of"):
        production.alter("t", squash=True, purge=True)


@pytest.fixture
def two_days():
    history = pipeline()
    first = history.apply(sources={"t": frame(a=1, b=2)}, as_of="2025-03-01")
    second = history.apply(sources={"t": frame(x=1, b=2, c=3)}, as_of="2025-03-02")
    return history, first.execution_id, second.execution_id


def test_pending_changes_and_a_columns_way(tmp_path):
    (tmp_path / "t.csv").write_text("id,city\n1,Oslo\n2,Lima\n3,Pune\n")
    (tmp_path / "d.sql").write_text("SELECT upper(city) AS town FROM bronze.t WHERE _is_current")
    (tmp_path / "layers.yaml").write_text(
        "systems: {erp: {type: csv, path: t.csv}}\n"
        "bronze: {tables: {t: {source: {system: erp}, strategy: scd2, business_key: [id], merge: {snapshot: true}}}}\n"
        "gold: {tables: {d: {logic: d.sql, strategy: replace}}}\n"
    )
    layers = pipetree.Pipeline(tmp_path / "layers.yaml")
    layers.apply()
    assert layers.column_graph("t.city") == [pipetree.ColumnFlow("bronze.t", "city", "gold.d", "town", "computed")]
    (tmp_path / "t.csv").write_text("id,city\n1,Oslo\n")
    with pytest.warns(UserWarning, match="a guard would refuse"):
        assert sorted(tuples(layers.diff("d", pending=True), "old")) == [("LIMA",), ("PUNE",)]


def test_history_diff_log_and_the_past(two_days):
    history, first, second = two_days
    assert tuples(history.history("t", {"id": 1})) == [
        (first, "2025-03-01", "inserted", "1", "name", None, "a", ["the given frame"]),
        (second, "2025-03-02", "updated", "1", "name", "a", "x", ["the given frame"]),
    ]
    assert len(history.history("t", {"id": 9})) == 0
    assert sorted(tuples(history.diff("t"), "id", "change")) == [("1", "updated"), ("3", "inserted")]
    assert len(history.diff("t", run=first)) == 2
    assert sorted(tuples(history.diff("t", from_="2000-01-01"), "id", "change")) == [(id, "inserted") for id in "123"]
    assert tuples(history.diff("t", run=first, summary=True), "change", "count") == [("inserted", 2)]
    assert tuples(history.log(), "_execution_id", "inserted") == [(second, 1), (first, 2)]
    assert len(history.log("t", limit=1)) == 1
    for past in [dict(as_of=datetime(2025, 3, 1, 12)), dict(after_run=first)]:
        assert tuples(history.query("SELECT name FROM t ORDER BY id", **past)) == [("a",), ("b",)]


def test_a_key_column_with_the_name_of_one_of_a_change_gets_a_prefix():
    history = pipeline(business_key=["time"])
    history.apply(sources={"t": frame(a=1).rename_columns(["time", "name"])})
    assert tuples(history.diff("t"), "key_time", "new") == [("1", "a")]


def test_rows_are_written_to_files():
    pipeline().query("SELECT '=1' AS a", output="streamed.csv", escape_formulas=True)
    assert Path("streamed.csv").read_text() == "a\n'=1\n"
    rows = pipeline().query("SELECT '=1' AS a")
    with pytest.warns(UserWarning, match="1 value.* apostrophe"):
        rows.write("safe.csv")
    rows.write("exact.csv", exact=True)
    assert [Path(name).read_text() for name in ["safe.csv", "exact.csv"]] == ["a\n'=1\n", "a\n=1\n"]
    pipeline().query("SELECT value FROM range(50000) ORDER BY value DESC").write("fetched.parquet")
    assert duckdb.sql("FROM 'fetched.parquet'").fetchall() == [(value,) for value in reversed(range(50000))]


def test_restore_verify_recover_vacuum_and_report(two_days):
    history, first, _ = two_days
    history.restore(first, dry_run=True)
    assert len(versions(history)) == 4
    history.restore(to_run=first)
    assert versions(history) == [(1, "a", True), (2, "b", True)]
    assert history.verify()[0] == pipetree.Verified("bronze.t", 2)
    assert "CREATE VIEW" in history.verify_sql()["bronze.t"]
    assert history.vacuum()[0].removed == []
    assert history.vacuum(retain=timedelta(0))[0].removed != []
    assert history.report("site/report.html") == Path("site/report.html").read_text()

    assert history.recover("t") is None
    history.apply(sources={"t": frame(a=1, b=2, d=4)})
    max(Path("warehouse/bronze/t/_delta_log").glob("*.json")).write_text("")
    assert history.recover("t").version is not None
    assert versions(history) == [(1, "a", True), (2, "b", True)]


def test_erase(two_days):
    history, _, _ = two_days
    assert "CREATE VIEW" in history.erase_sql("t", {"id": 1})[0]
    history.erase("t", {"id": 1})
    history.erase("t", key={"id": 2}, columns="name")
    history.apply(sources={"t": frame(y=1, b=2, c=3)})
    assert versions(history) == [(2, None, True), (3, "c", True)]


def test_erase_with_dependents_that_cannot_be_reached():
    Path("shifted.sql").write_text("SELECT id + 0 AS nr, name FROM t WHERE _is_current")
    Path("names.sql").write_text("SELECT name FROM t WHERE _is_current")
    gold = {
        "shifted": {"logic": "shifted.sql", "strategy": "scd1", "business_key": ["nr"]},
        "names": {"logic": "names.sql", "strategy": "scd1", "business_key": ["name"]},
    }
    history = pipetree.Pipeline({**config(), "gold": {"tables": gold}})
    history.apply(sources={"t": frame(a=1, b=2)})
    with pytest.raises(pipetree.ConfigError, match="nothing is erased"):
        history.erase("t", {"id": 1}, with_dependents=True)
    history.erase("t", {"id": 1}, with_dependents=True, via="shifted.nr", except_=["names"])
    assert tuples(history.query("SELECT nr FROM shifted")) == [(2,)]
    assert tuples(history.query("SELECT name FROM names ORDER BY name")) == [("a",), ("b",)]
    assert "accepted" in history.recover("t", accept=True).notes[0]


def test_a_replay_needs_the_rows_that_the_run_was_given(two_days):
    history, _, second = two_days
    with pytest.raises(pipetree.SourceError, match="were not kept"):
        history.replay(second, "replay")
    with pytest.raises(pipetree.SourceError, match="not those of that run"):
        history.replay(second, "replay", sources={"t": frame(x=1, b=2, d=3)})
    [saved] = history.replay(second, "replay", sources={"t": frame(x=1, b=2, c=3)})
    os.chdir(saved.folder)
    engine = duckdb.connect()
    assert engine.execute(Path("replay.sql").read_text()).fetchall() == []
    assert engine.execute("SELECT count(*) FROM result").fetchall() == [(4,)]


def test_import():
    Path("old.csv").write_text("id,name,since,until\n1,a,2025-01-01,2025-02-01\n1,b,2025-02-01,\n")
    history, columns = pipeline(), dict(valid_from="since", valid_to="until")
    assert "CREATE VIEW" in history.import_sql("t", "old.csv", **columns)
    with pytest.raises(pipetree.ConfigError, match="from_: .*dbt"):
        history.import_("t", "old.csv", from_="dtb")
    history.import_("t", Path("old.csv"), **columns)
    history.apply(sources={"t": frame(c=1)})
    assert versions(history) == [(1, "a", False), (1, "b", False), (1, "c", True)]
