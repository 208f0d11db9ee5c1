//! Sessions of a database that stay open, so that a test can leave a transaction open during a run.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::python::python_command;

pub struct Sessions {
    program: Child,
    answers: BufReader<ChildStdout>,
}

impl Sessions {
    pub fn of(uri: &str) -> Self {
        let mut program =
            python_command("sessions.py", &[uri]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(program.stdout.take().unwrap()), program }
    }

    #[track_caller]
    fn ask(&mut self, session: usize, sql: &str, has_rows: bool) -> Vec<Vec<Option<String>>> {
        writeln!(self.program.stdin.as_mut().unwrap(), "{}", serde_json::json!([session, sql, has_rows])).unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).unwrap_or_else(|_| panic!("{sql}: {answer}"))
    }

    /// Runs statements in the session with this number.
    #[track_caller]
    pub fn run_in(&mut self, session: usize, sql: &str) {
        self.ask(session, sql, false);
    }

    /// The same in session 0.
    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.run_in(0, sql);
    }

    /// The rows that session 0 sees, each as `a | b`, sorted.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<String> {
        let line = |row: &Vec<Option<String>>| {
            Vec::from_iter(row.iter().map(|cell| cell.as_deref().unwrap_or("NULL"))).join(" | ")
        };
        let mut lines: Vec<_> = self.ask(0, sql, true).iter().map(line).collect();
        lines.sort();
        lines
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.program.kill().and_then(|()| self.program.wait()).ok();
    }
}
