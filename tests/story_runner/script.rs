//! A story's text: its steps, and what each expects.

use std::ops::Range;

use similar::TextDiff;

/// The line between a step's input and what it expects.
const RULE: &str = "---";

/// An expected line that stands for any number of lines.
const ANY_LINES: &str = "...";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    System,
    Table,
    Write,
    Remove,
    Load,
    Apply,
    Pipetree,
    Query,
    Columns,
    Gone,
    Restart,
}

/// Each verb's word, and whether its step goes on to a line `---`.
const VERBS: [(&str, Verb, bool); 11] = [
    ("system", Verb::System, false),
    ("table", Verb::Table, false),
    ("write", Verb::Write, true),
    ("remove", Verb::Remove, false),
    ("load", Verb::Load, true),
    ("apply", Verb::Apply, true),
    ("pipetree", Verb::Pipetree, true),
    ("query", Verb::Query, true),
    ("columns", Verb::Columns, true),
    ("gone", Verb::Gone, false),
    ("restart", Verb::Restart, false),
];

/// What a step must leave as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Promise {
    /// The table's rows and data files. It may get a commit.
    Unchanged(String),
    /// The table's rows and every file in its folder.
    Untouched(String),
}

#[derive(Debug)]
pub struct Step {
    /// The number of its first line, from 1.
    pub line: usize,
    pub verb: Verb,
    /// The rest of that line.
    pub arguments: String,
    /// The lines between that and the rule, each with its line break.
    pub input: String,
    pub promises: Vec<Promise>,
    expected: Vec<String>,
    /// Where the expected lines are in the story, counted from 0.
    expected_at: Range<usize>,
}

/// What a step has given.
#[derive(Debug, Default)]
pub struct Outcome {
    pub lines: Vec<String>,
    pub has_failed: bool,
}

pub struct Script<'a> {
    lines: Vec<&'a str>,
    pub steps: Vec<Step>,
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

fn promise_of(line: &str) -> Option<Promise> {
    match first_word(line) {
        ("unchanged", table) if !table.is_empty() => Some(Promise::Unchanged(table.to_owned())),
        ("untouched", table) if !table.is_empty() => Some(Promise::Untouched(table.to_owned())),
        _ => None,
    }
}

fn is_step(line: &str) -> bool {
    promise_of(line).is_some() || VERBS.iter().any(|(word, ..)| *word == first_word(line).0)
}

/// Whether a line belongs to what comes next, and so ends the expected ones.
pub fn ends_expectation(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#') || is_step(line)
}

fn fits(expected: &[String], given: &[String]) -> bool {
    match expected {
        [] => given.is_empty(),
        [first, rest @ ..] if first == ANY_LINES => (0..=given.len()).any(|skipped| fits(rest, &given[skipped..])),
        [first, rest @ ..] => given.first() == Some(first) && fits(rest, &given[1..]),
    }
}

impl<'a> Script<'a> {
    /// An error begins with the number of its line.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let lines: Vec<_> = text.lines().collect();
        let mut steps: Vec<Step> = Vec::new();
        let mut at = 0;
        while let Some(line) = lines.get(at) {
            if line.trim().is_empty() || line.starts_with('#') {
                at += 1;
            } else if let Some(promise) = promise_of(line) {
                at += 1;
                let step = steps.last_mut().filter(|step| step.runs_a_command());
                step.ok_or(format!("{at}: `{line}` must follow `load`, `apply` or `pipetree`"))?.promises.push(promise);
            } else {
                let step = Step::parse(&lines, at)?;
                at = step.expected_at.end;
                steps.push(step);
            }
        }
        if !steps.iter().any(|step| step.runs_a_command() || step.gives_data()) {
            return Err("1: this story runs nothing".into());
        }
        Ok(Self { lines, steps })
    }

    /// The text in which each step expects its outcome. Only the expected lines of those that did not are changed.
    pub fn filled_in(&self, outcomes: &[Outcome]) -> String {
        let mut lines = self.lines.clone();
        for (step, outcome) in self.steps.iter().zip(outcomes).rev() {
            if step.accepts(outcome) {
                continue;
            }
            let mut filled: Vec<_> = outcome.lines.iter().map(String::as_str).collect();
            // Expected lines end at an empty one.
            if lines.get(step.expected_at.end).is_some_and(|next| !next.trim().is_empty()) {
                filled.push("");
            }
            lines.splice(step.expected_at.clone(), filled);
        }
        lines.join("\n") + "\n"
    }
}

impl Step {
    fn parse(lines: &[&str], at: usize) -> Result<Self, String> {
        let line = at + 1;
        let (word, arguments) = first_word(lines[at]);
        let Some(&(_, verb, has_rule)) = VERBS.iter().find(|(known, ..)| *known == word) else {
            let known = VERBS.map(|(word, ..)| word).join(", ");
            return Err(format!("{line}: there is no step `{word}`; there are {known}, unchanged and untouched"));
        };
        let mut step = Self {
            line,
            verb,
            arguments: arguments.to_owned(),
            input: String::new(),
            promises: Vec::new(),
            expected: Vec::new(),
            expected_at: line..line,
        };
        if matches!(verb, Verb::Columns | Verb::Restart) && !arguments.is_empty() {
            return Err(format!("{line}: `{word}` takes no arguments"));
        }
        if !has_rule {
            // Its arguments may go on in lines that are indented.
            let mut end = line;
            while let Some(more) = lines.get(end).filter(|next| next.starts_with(' ')) {
                step.arguments += &format!(" {}", more.trim());
                end += 1;
            }
            step.expected_at = end..end;
            return Ok(step);
        }

        let below = &lines[line..];
        let input_lines = below.iter().position(|line| line.trim_end() == RULE);
        let input_lines = input_lines.ok_or(format!("{line}: no line `{RULE}` ends this step"))?;
        if input_lines > 0 && !matches!(verb, Verb::Write | Verb::Load | Verb::Query) {
            return Err(format!("{line}: `{word}` takes no input, so its next line must be `{RULE}`"));
        }
        for input in &below[..input_lines] {
            if is_step(input) {
                return Err(format!("{line}: a line `{RULE}` must end this step before `{input}`"));
            }
            step.input += input;
            step.input.push('\n');
        }

        let start = line + input_lines + 1;
        for expected in lines[start..].iter().take_while(|line| !ends_expectation(line)) {
            // It would otherwise be taken for what this step gives, and an update would write over it.
            if verb == Verb::Write || expected.trim_end() == RULE {
                return Err(format!("{}: there is no step `{}`", start + 1, first_word(lines[start]).0));
            }
            step.expected.push((*expected).to_owned());
        }
        step.expected_at = start..start + step.expected.len();
        Ok(step)
    }

    fn runs_a_command(&self) -> bool {
        matches!(self.verb, Verb::Load | Verb::Apply | Verb::Pipetree)
    }

    fn gives_data(&self) -> bool {
        matches!(self.verb, Verb::Query | Verb::Columns)
    }

    /// A command that expects nothing has only to succeed.
    pub fn accepts(&self, outcome: &Outcome) -> bool {
        if self.expected.is_empty() && !self.gives_data() {
            return !outcome.has_failed;
        }
        let (expected, given) = (self.comparable(&self.expected), self.comparable(&outcome.lines));
        if self.gives_data() {
            return expected == given;
        }
        // A failure has to be expected in so many words.
        fits(&expected, &given) && (!outcome.has_failed || expected.last() == given.last())
    }

    /// Whether an update may write a failure here: only if it is asked for, or if the step failed before.
    pub fn may_fail(&self) -> bool {
        self.expected.last().is_some_and(|last| last == "?" || last.starts_with("exit code "))
    }

    /// A query's cells may be padded in any way, and its rows have an order only if it asks for one.
    fn comparable(&self, lines: &[String]) -> Vec<String> {
        if self.verb != Verb::Query {
            return lines.iter().map(|line| line.trim_end().to_owned()).collect();
        }
        let mut rows = Vec::new();
        for line in lines {
            rows.push(line.split('|').map(str::trim).collect::<Vec<_>>().join(" | "));
        }
        if !self.has_order() && !rows.is_empty() {
            rows[1..].sort();
        }
        rows
    }

    /// Whether it is a query that ends in an `ORDER BY` of its own, outside any parentheses.
    pub fn has_order(&self) -> bool {
        let sql = format!("{} {}", self.arguments, self.input).to_uppercase();
        sql.rsplit_once("ORDER BY").is_some_and(|(_, rest)| rest.matches(')').count() == rest.matches('(').count())
    }

    pub fn difference_to(&self, outcome: &Outcome) -> String {
        let [expected, given] = [&self.expected, &outcome.lines].map(|lines| self.comparable(lines).join("\n") + "\n");
        let difference = TextDiff::from_lines(&expected, &given).unified_diff().header("expected", "given").to_string();
        let first = if outcome.has_failed && !self.may_fail() { "let it expect `?`, and " } else { "" };
        let advice = format!("If that is right, {first}run with UPDATE_STORIES=1.");
        format!("{}: this step gives something else\n{difference}{advice}", self.line)
    }
}
