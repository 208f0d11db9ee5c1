//! Pipelines whose extracts are dated by a day in March 2025.

use super::Project;

/// A snapshot merge whose guard lets everything pass.
pub const ANY_SNAPSHOT: &str = "merge: { snapshot: true, snapshot_max_missing_ratio: 1, snapshot_allow_empty: true }";

pub fn date(day: usize) -> String {
    format!("2025-03-{day:02}")
}

impl Project {
    /// All tables are in `bronze`. One reads `in/NAME_DATE.csv`, unless it has a query, and then it follows dates.
    pub fn dated(tables: &[(&str, &str, Option<&str>)]) -> Self {
        let project = Self::empty();
        project.configure_dated(tables);
        project
    }

    pub fn configure_dated(&self, tables: &[(&str, &str, Option<&str>)]) {
        let mut config = "defaults: { follow_dates: true }
systems: { erp: { type: csv, path: 'in/{object}_{date}.csv' }, undated: { type: csv, path: 'in/{object}.csv' } }
bronze:
  tables:\n"
            .to_owned();
        for (name, keys, query) in tables {
            let input = match query {
                Some(_) => format!("logic: {name}.sql, "),
                None if keys.contains("source:") => String::new(),
                None => "source: { system: erp }, ".to_owned(),
            };
            config += &format!("    {name}: {{ {input}{keys} }}\n");
            if let Some(query) = query {
                self.write(&format!("{name}.sql"), query);
            }
        }
        self.write("pipeline.yaml", config);
    }

    /// Each day comes with its rows of `id,v`, which have spaces between them.
    pub fn deliver(&self, table: &str, days: &[(usize, &str)]) {
        for (day, rows) in days {
            self.write(&format!("in/{table}_{}.csv", date(*day)), format!("id,v\n{}\n", rows.replace(' ', "\n")));
        }
    }

    /// These columns of an scd2 table, and the days on which each version begins and ends.
    #[track_caller]
    pub fn versions(&self, table: &str, columns: &str) -> Vec<String> {
        let days = "date_part('day', _valid_from) AS f, date_part('day', _valid_to) AS t";
        self.query(&format!("SELECT {columns}, {days} FROM bronze.{table}"))
    }

    /// Checks that `work` commits nothing to a table, and leaves no file in its folder.
    #[track_caller]
    pub fn leaves_alone<T>(&self, table: &str, work: impl FnOnce() -> T) -> T {
        let state =
            || (self.query(&format!("SELECT * FROM bronze.{table}")), self.files(&format!("warehouse/bronze/{table}")));
        let before = state();
        let outcome = work();
        assert_eq!(state(), before);
        outcome
    }
}
