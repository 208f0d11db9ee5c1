"""The commands that a team runs for each pull request."""

import json
from pathlib import Path

from measure import SCD2, Bench, report
from merges import HAS_DBT
from workload import extract

TABLES_IN_A_FILE = 10
STORIES = 20


def write_project(bench: Bench, home: Path, tables: int) -> Path:
    """Each file has five tables with a source and a query over each. It gives the config."""
    (home / "tables").mkdir()
    for file in range(tables // TABLES_IN_A_FILE):
        names = [f"t{file}_{number}" for number in range(TABLES_IN_A_FILE // 2)]
        queries = {name: f"SELECT id, upper(name) AS name FROM bronze.{name} WHERE _is_current" for name in names}
        layers = {
            "bronze": {"tables": {name: {} for name in names}},
            "gold": {"tables": {f"dim_{name}": {"logic": {"sql": sql}} for name, sql in queries.items()}},
        }
        (home / "tables" / f"{file}.yaml").write_text(json.dumps(layers))
    config = {
        "include": ["tables/*.yaml"],
        "systems": {"erp": {"type": "csv", "path": str(extract(bench.data, 1000, 1))}},
        "bronze": {"defaults": {"source": {"system": "erp"}, **SCD2}},
        "gold": {"defaults": SCD2},
    }
    (home / "pipeline.yaml").write_text(json.dumps(config))
    return home / "pipeline.yaml"


def story(number: int) -> dict[str, object]:
    """Two days through two tables."""
    first = {"given": {"bronze.t0_0": f"id,name\n{number},pen\n"}}
    second = {
        "given": {"bronze.t0_0": f"id,name\n{number},ink\n"},
        "expect": {"gold.dim_t0_0": "name,_is_current\nPEN,false\nINK,true\n"},
    }
    return {"name": f"story {number}", "steps": [first, second]}


def team(bench: Bench) -> None:
    if not HAS_DBT:
        raise SystemExit("the team suite needs dbt with dbt-duckdb on the PATH, or named by DBT")
    configs = [write_project(bench, bench.fresh(f"project{tables}"), tables) for tables in (500, 50)]
    for config in configs:
        bench.pipetree("plan", "--config", config, "--out", config.with_name("plans"))
    rounds = [[bench.pipetree("validate", "--config", config) for config in configs] for _ in range(bench.rounds)]
    job = "`validate` of 500 tables in 50 files, each planned from saved columns"
    report(job, [pair[0] for pair in rounds], "50 tables", [pair[1] for pair in rounds])

    small = configs[1]
    small.with_name("tests").mkdir()
    (small.with_name("tests") / "stories.yaml").write_text(json.dumps([story(number) for number in range(STORIES)]))
    ours, theirs = [], []
    for _ in range(bench.rounds):
        ours.append(bench.pipetree("test", "--config", small))
        theirs.append(bench.peer("dbt", bench.fresh("theirs"), extract(bench.data, 1000, 1)))
    report(f"`test` of {STORIES} stories of two days and two tables", ours, "one `dbt snapshot` of 1,000 rows", theirs)
