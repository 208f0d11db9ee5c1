//! A database as a source, and the tests that hold for each kind. The drivers come from PyPI.

use super::sessions::Sessions;
use super::ways::service;
use super::{Output, Project, SNAPSHOT, python};

/// A project whose system `erp` is a database of its own.
pub struct Database {
    pub project: Project,
    pub uri: String,
    pub driver: String,
}

impl Database {
    fn at(project: Project, uri: String, statements: &[&str]) -> Self {
        let driver = python("run_sql.py", &[&[uri.as_str()], statements].concat()).stdout.trim().to_owned();
        Self { project, uri, driver }
    }

    pub fn sqlite(statements: &[&str]) -> Self {
        let project = Project::empty();
        let file = project.path("erp.db").display().to_string();
        Self::at(project, file, statements)
    }

    pub fn postgres(statements: &[&str]) -> Self {
        Self::postgres_at("PIPETREE_TEST_POSTGRES", statements)
    }

    /// `variable` has the server's URI.
    pub fn postgres_at(variable: &str, statements: &[&str]) -> Self {
        let server = service(variable);
        let name = format!("d{}", uuid::Uuid::new_v4().simple());
        python("run_sql.py", &[&format!("{server}/postgres"), &format!("CREATE DATABASE {name}")]);
        Self::at(Project::empty(), format!("{server}/{name}"), statements)
    }

    pub fn change(&self, statements: &[&str]) {
        python("run_sql.py", &[&[self.uri.as_str()], statements].concat());
    }

    pub fn sessions(&self) -> Sessions {
        Sessions::of(&self.uri)
    }

    /// The URI of a new user of PostgreSQL who may only read `t`.
    pub fn reader(&self) -> String {
        let role = format!("r{}", uuid::Uuid::new_v4().simple());
        self.change(&[&format!("CREATE ROLE {role} LOGIN PASSWORD 'reads'; GRANT SELECT ON t TO {role}")]);
        let mut uri = url::Url::parse(&self.uri).unwrap();
        uri.set_username(&role).and(uri.set_password(Some("reads"))).unwrap();
        uri.into()
    }

    /// What DuckDB makes of the plan for the next load of `bronze.t`.
    #[track_caller]
    pub fn replayed(&self, columns: &str) -> Vec<String> {
        self.project.run(&["plan", "--replay", "replay"]).ok();
        python("replay_rows.py", &[&self.project.path("replay/bronze.t").display().to_string(), columns]).lines()
    }

    pub fn load(&self, table: &str) -> Output {
        self.load_from(&self.uri, table)
    }

    pub fn load_from(&self, uri: &str, table: &str) -> Output {
        self.configure(uri, "", table);
        self.project.apply(&[])
    }

    /// `settings` are more keys of the system.
    pub fn load_with(&self, settings: &str, table: &str) -> Output {
        self.configure(&self.uri, settings, table);
        self.project.apply(&[])
    }

    pub fn configure(&self, uri: &str, settings: &str, table: &str) {
        self.project.configure(&format!("type: database, driver: '{}', uri: '{uri}', {settings}", self.driver), table);
    }
}

pub fn another_database_needs_rekey(production: &Database, staging: &Database) {
    production.change(&["CREATE TABLE t AS SELECT 1 AS id, 'real' AS v"]);
    staging.change(&["CREATE TABLE t AS SELECT 1 AS id, 'test' AS v"]);
    let project = &production.project;
    production.load(SNAPSHOT).ok();
    project
        .unchanged_by(|| production.load_from(&staging.uri, SNAPSHOT).fails(&["another host or database", "--rekey"]));
    project.apply(&["--rekey"]).counts(&[("updated", 1)]);
    project.apply(&[]).counts(&[("unchanged", 1)]);
    assert_eq!(project.rows("v, _is_current"), ["real | false", "test | true"]);
}

pub fn three_days(database: &Database) {
    database.change(&["CREATE TABLE t (id bigint, v text)", "INSERT INTO t VALUES (1, 'a'), (2, ''), (3, NULL)"]);
    let first = database.load(SNAPSHOT).counts(&[("inserted", 3)]).json()["tables"][0]["source_files"][0].clone();
    assert!(first["size"] == 3 && first["path"].as_str().unwrap().ends_with("FROM \"t\""), "{first}");

    // The same rows in another order have the same hash.
    database.change(&["DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (1, 'a')"]);
    assert_eq!(database.load(SNAPSHOT).counts(&[("unchanged", 3)]).json()["tables"][0]["source_files"][0], first);

    database.change(&["UPDATE t SET v = NULL WHERE id = 2", "DELETE FROM t WHERE id = 3"]);
    let second = database.load(SNAPSHOT).counts(&[("updated", 1), ("deleted", 1)]).json();
    assert_ne!(second["tables"][0]["source_files"][0]["blake3"], first["blake3"]);
    database.change(&["ALTER TABLE t ADD COLUMN w bigint", "INSERT INTO t VALUES (3, 'c', 7)"]);
    database.load(SNAPSHOT).says(&["added: w (bigint)"]);
    assert_eq!(
        database.project.rows("id, v, _valid_from, _valid_to"),
        ["1 | a | r1 | NULL", "2 |  | r1 | r3", "2 | NULL | r3 | NULL", "3 | NULL | r1 | r3", "3 | c | r4 | NULL"]
    );
    database.change(&["DELETE FROM t"]);
    database.project.unchanged_by(|| database.load(SNAPSHOT).fails(&["SnapshotGuardError"]));
}

pub fn odd_names_and_queries(database: &Database) {
    database.change(&[
        r#"CREATE TABLE "a.b ""c""; DROP TABLE x --" (id bigint, "se""lect" text, iban text)"#,
        r#"INSERT INTO "a.b ""c""; DROP TABLE x --" VALUES (1, 'it''s', 'DE1')"#,
    ]);
    let odd = r#"source: { system: erp, object: '"a.b ""c""; DROP TABLE x --"', exclude_columns: [iban] }"#;
    let run = database.load(&format!("{odd}, strategy: replace")).ok();
    assert!(!run.each("source_files")[0].contains("iban") && run.each("notes") == ["[]"], "{}", run.stdout);
    assert_eq!(database.project.rows("id, \"se\"\"lect\""), ["1 | it's"]);

    for sql in [
        "SELECT CAST(5 AS bigint) AS n;\n",
        "SELECT CAST(5 AS bigint) AS n WHERE '; --' <> ''; -- done; /* really; */\n",
        "-- Five.\nWITH a AS (SELECT CAST(5 AS bigint) AS n) SELECT * FROM a -- done",
    ] {
        database.project.write("q.sql", sql);
        database.load("source: { system: erp, query: q.sql }, strategy: replace").ok();
        assert_eq!((database.project.types(), database.project.rows("n")), ("n (bigint)".into(), vec!["5".into()]));
    }
    database.load("strategy: replace").fails(&["t of erp", "the database refuses the query", "check `object`"]);
}

/// The first column of this key is unique by itself so far.
pub fn new_takes_the_primary_key(database: &Database) {
    database.change(&[
        r#"CREATE TABLE "it's" (id int, v text, line int, PRIMARY KEY (line, id))"#,
        r#"INSERT INTO "it's" VALUES (1, 'x', 1), (2, 'y', 1)"#,
    ]);
    let mut new = database.project.command(&["new", "it's", "--driver", &database.driver, "--secret", "erp"]);
    Output::from(new.env("ERP", &database.uri).output().unwrap()).says(&["with the key line, id"]);
}
