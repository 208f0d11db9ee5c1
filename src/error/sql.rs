//! Puts DataFusion's refusals of a query into words for its author. Many of them print the planner's own structures.

use std::sync::LazyLock;

use regex::Regex;

use super::Error;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A structure as Rust prints it. Its name is kept, as that tells what is refused.
static STRUCTURE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b([A-Z][a-z]\w*)(?: \{ \w+:|\((?:[A-Z]\w*(?:\(| \{)|\[|<)).*"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| regex(r"\bSome\((\w+)\)"));
static SYNTAX_NODE: LazyLock<Regex> = LazyLock::new(|| regex(r"^Unsupported ast node(?: in sqltorel:)? (\w+).*"));
/// What stands around the words on a call whose arguments fit no signature.
static SIGNATURES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^.*failed to match any signature.*?(No function matches)"));
static BUG_REPORT: LazyLock<Regex> = LazyLock::new(|| regex(r" This issue was likely caused by a bug.*"));

pub fn without_internals(text: &str) -> String {
    let text = SIGNATURES.replace(text, "$1");
    let text = BUG_REPORT.replace(&text, "");
    let text = SYNTAX_NODE.replace(&text, "the engine does not support this SQL: $1");
    let text = STRUCTURE.replace(&text, "$1");
    OPTION.replace_all(&text, "$1").into_owned()
}

/// The refusals for which there is a better way on than correcting the query.
pub fn known_refusal(text: &str) -> Option<Error> {
    let cannot_run = |kinds: &[&str]| kinds.iter().any(|kind| text.contains(&format!("logical expression {kind}")));
    Some(if text.starts_with("Ambiguous reference") {
        Error::sql(text)
            .with_help("put its table before the name, as in a.id; for the shared column of a FULL JOIN, write coalesce(a.id, b.id)")
    } else if cannot_run(&["InSubquery", "Exists"]) {
        Error::sql("IN (SELECT …) and EXISTS work only in WHERE and HAVING")
            .with_help("use a LEFT JOIN to the distinct values, and test whether it has found a row")
    } else if cannot_run(&["ScalarSubquery", "OuterReferenceColumn"]) || text.contains("__correlated_sq") {
        Error::sql("a subquery names a column of an outer query in a way that the engine cannot run")
            .with_help("write it as a join")
    } else if cannot_run(&["WindowFunction"]) {
        Error::sql("a window function works only in SELECT, ORDER BY and QUALIFY")
            .with_help("filter on it with QUALIFY")
    } else {
        return None;
    })
}
