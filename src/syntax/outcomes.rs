//! Takes apart the `CASE` by which a step names each key's outcome.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Whitespace, Word};

use super::exact_tokens;
use crate::Result;

/// One `WHEN` of it, or its `ELSE`.
pub struct Branch {
    /// Its text on one line.
    pub sql: String,
    pub outcome: String,
    /// The comment at its end.
    pub reason: String,
}

/// The step with each outcome replaced by the number of its branch, as text, and those branches.
///
/// In such a step, only an outcome is a string right after a `THEN` or an `ELSE`.
pub fn number_outcomes(sql: &str) -> Result<(String, Vec<Branch>)> {
    let mut numbered = String::new();
    let mut branches = Vec::<Branch>::new();
    let mut text = String::new();
    let mut depth = 0;
    let mut follows_then = false;
    for token in exact_tokens(sql)? {
        let keyword = match &token {
            Token::Word(Word { keyword, quote_style: None, .. }) => *keyword,
            _ => Keyword::NoKeyword,
        };
        match keyword {
            Keyword::CASE => depth += 1,
            Keyword::END => depth -= 1,
            Keyword::WHEN | Keyword::ELSE if depth == 1 => text.clear(),
            _ => {}
        }
        match &token {
            Token::SingleQuotedString(outcome) if follows_then && depth == 1 => {
                numbered += &format!("'{}'", branches.len());
                branches.push(Branch {
                    sql: format!("{text}{token}"),
                    outcome: outcome.clone(),
                    reason: String::new(),
                });
                continue;
            }
            Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
                if let Some(last) = branches.last_mut().filter(|last| depth == 1 && last.reason.is_empty()) {
                    comment.trim().clone_into(&mut last.reason);
                }
            }
            Token::Whitespace(_) if text.ends_with(' ') => {}
            Token::Whitespace(_) => text.push(' '),
            other => {
                text += &other.to_string();
                follows_then = matches!(keyword, Keyword::THEN | Keyword::ELSE);
            }
        }
        numbered += &token.to_string();
    }
    Ok((numbered, branches))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_has_its_whole_condition_and_a_name_in_quotes_is_no_branch() {
        let step = "SELECT CASE\n  WHEN CASE WHEN a THEN b END\n    OR \"THEN 'x'\" THEN 'late'  -- Too old.\n  ELSE 'unchanged'\nEND";
        let (numbered, branches) = number_outcomes(step).unwrap();
        assert_eq!(numbered, step.replace("'late'", "'0'").replace("'unchanged'", "'1'"));
        let parts: Vec<_> = branches.iter().map(|one| [&one.sql[..], &one.outcome, &one.reason]).collect();
        let late = ["WHEN CASE WHEN a THEN b END OR \"THEN 'x'\" THEN 'late'", "late", "Too old."];
        assert_eq!(parts, [late, ["ELSE 'unchanged'", "unchanged", ""]]);
    }
}
