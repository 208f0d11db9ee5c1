"""The methods that tell what has happened and why."""

from datetime import date
from pathlib import Path

import pytest
from support import frame, pipeline, tuples

import pipetree


def two_days(**keys):
    history = pipeline({"type": "csv", "path": "t_{date}.csv"}, **keys)
    Path("t_2025-03-01.csv").write_text("id,name\n1,Pen\n2,Ink\n")
    Path("t_2025-03-02.csv").write_text("id,name\n2,Ink\n1,Quill\n")
    history.apply(reason="first backfill")
    return history


def test_explain_names_the_line_and_the_rule():
    history = two_days()
    [answer] = history.explain("t", {"id": 1}, on=date(2025, 3, 2))
    assert (answer.table, answer.key, answer.outcomes) == ("bronze.t", {"id": 1}, ["updated"])
    assert answer.rows == [pipetree.DeliveredRow("t_2025-03-02.csv", 3, None, "kept")]
    assert any(step.when for step in answer.steps)
    assert "Pen → Quill" in repr(answer) and "CREATE VIEW changes" in answer.sql

    Path("t_2025-03-03.csv").write_text("id,name\n2,Ink\n1,Quill\n")
    [pending] = history.explain("t", {"id": 1}, pending=True)
    assert (pending.execution_id, pending.outcomes) == (None, ["unchanged"])
    with pytest.raises(TypeError, match="only one of"):
        history.explain("t", {"id": 1}, on="2025-03-02", pending=True)


def test_a_date_names_a_run_and_an_answer_has_its_sql():
    history = two_days()
    assert tuples(history.diff("t", run=date(2025, 3, 2)), "change", "new") == [("updated", "Quill")]
    assert len(history.executed_sql("2025-03-01")) == 1
    assert "CREATE VIEW" in history.history_sql("t", {"id": 1})
    assert "CREATE VIEW" in history.diff_sql("t", from_="2025-03-01")


def test_a_run_has_its_reason_and_a_changed_setting_its_diff():
    assert set(tuples(two_days().log(), "reason")) == {("first backfill",)}
    history = pipeline({"type": "csv", "path": "t_{date}.csv", "null_values": ["n/a"]})
    Path("t_2025-03-03.csv").write_text("id,name\n2,n/a\n1,Quill\n")
    assert "n/a" in history.settings_diff(history.apply().execution_id)


def test_descriptions_and_the_reports_changes():
    history = two_days(description="All products")
    assert tuples(history.describe(), "description") == [("All products",)]
    assert "Quill" not in history.report()
    assert "Quill" in history.report(changes=30)


def test_a_digest_stands_for_one_past():
    history = pipeline()
    history.apply(sources={"t": frame(a=1)})
    digest = history.digest()
    history.apply(sources={"t": frame(b=1)})
    history.verify(expect=digest)
    with pytest.raises(pipetree.TableError, match="not the one that this digest stands for"):
        history.verify(expect=digest[:-64] + "0" * 64)
