//! A system's `path` as a pattern: a file, a folder or a glob, with `{object}` and `{date}`.

use globset::{GlobBuilder, GlobMatcher};
use regex::bytes::Regex;

use super::dates::DATE;
use crate::{Error, Result};

/// What is surely meant as a date, or has one in it: at least six digits.
const NEARLY_DATE: &str = r"(?:[^/\d]*\d){6,}[^/]*";
/// What programs add to the name of a file for as long as they are writing it.
const UNFINISHED: [&str; 3] = [".part", ".tmp", ".crdownload"];
/// What they add when they pack it.
const PACKED: [&str; 5] = [".gz", ".zst", ".zip", ".bz2", ".xz"];
/// Stands for `{date}` while the glob becomes a regular expression.
const DATE_MARK: &str = "PIPETREEDATEMARK";

/// A path, cut into the folder that is fixed and the pattern below it.
pub struct Pattern {
    pub base: String,
    /// Matches a name below `base`. The last group is what follows a matched folder.
    pub regex: Regex,
    /// For a path with `{date}`: the same in any letter case, and with anything like a date in its place.
    pub loose_regex: Option<Regex>,
    pub depth: usize,
    /// The one name that matches, if the path has no wildcard. Then `base` need not be listed.
    pub only_name: Option<String>,
    /// Every name that is worth a look begins with one of these.
    pub fixed_starts: Vec<String>,
    /// The parts of the pattern that ask for a hidden folder by how they begin.
    hidden_parts: Vec<GlobMatcher>,
}

/// Tools keep unfinished work and their own records under such names. `_year=2026` is a partition, and not hidden.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn without_suffix<'a>(name: &'a str, suffixes: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.split_at(name.rfind('.')?);
    suffixes.iter().any(|suffix| extension.eq_ignore_ascii_case(suffix)).then_some(stem)
}

/// The name that a file will have, if it is still being written.
pub fn finished_name(name: &str) -> Option<&str> {
    without_suffix(name, &UNFINISHED)
}

/// The name that a file had, if it has been packed.
pub fn unpacked_name(name: &str) -> Option<&str> {
    without_suffix(name, &PACKED)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

fn fixed_start(pattern: &str, object: &str) -> String {
    let mut fixed = Vec::new();
    for part in pattern.split("{object}") {
        let length = part.find(['*', '?', '[', '{']).unwrap_or(part.len());
        fixed.push(&part[..length]);
        if length < part.len() {
            break;
        }
    }
    fixed.join(object)
}

impl Pattern {
    pub fn new(path: &str, object: &str, literal: bool) -> Result<Self> {
        let parts: Vec<_> = path.trim_end_matches('/').split('/').collect();
        let is_fixed = |part: &&&str| literal || !has_wildcard(&part.replace("{object}", ""));
        let least = if path.contains("://") { 3 } else { 0 };
        let fixed = parts.iter().take_while(is_fixed).count().min(parts.len() - 1).max(least).min(parts.len());
        let base: String = parts[..fixed].iter().map(|part| part.replace("{object}", object) + "/").collect();
        let mut rest = parts[fixed..].join("/");
        // That `*` would be taken for a folder, of which only the files at its top are read.
        if !literal && rest.ends_with("**/*") {
            rest.truncate(rest.len() - "/*".len());
        }
        let glob = match literal {
            true => globset::escape(&rest.replace("{object}", object)),
            false => rest.replace("{date}", DATE_MARK).replace("{object}", &globset::escape(object)),
        };
        let wrong = |why: String| {
            Error::config(format!("`path` is not a valid pattern: {why}"))
                .with_help("use * and ? for any characters, and close each [ and {")
        };
        let built = GlobBuilder::new(&glob).literal_separator(true).backslash_escape(false).build();
        let compiled = built.map_err(|cause| wrong(cause.kind().to_string()))?;
        let mut body = compiled.regex().trim_start_matches("(?-u)^").trim_end_matches('$').to_owned();
        let is_plain = literal || !has_wildcard(&rest.replace("{object}", ""));
        // An extension after a wildcard or a date matches in any letter case.
        if let Some(dot) =
            body.rfind(r"\.").filter(|&dot| !is_plain && body[dot + 2..].bytes().all(|b| b.is_ascii_alphanumeric()))
        {
            body.insert_str(dot, "(?i)");
        }
        let below = if glob.is_empty() { "(.+)" } else { "(?:/(.+))?" };
        let regex_of = |flags: &str, date: &str| {
            let body = body.replace(DATE_MARK, &format!("({date})"));
            Regex::new(&format!("(?{flags}-u)^(?:{body}){below}$")).map_err(|_| wrong("it is too long".into()))
        };
        let regex = regex_of("s", &DATE)?;
        let loose_regex = if body.contains(DATE_MARK) { Some(regex_of("si", NEARLY_DATE)?) } else { None };
        let depth = if glob.contains("**") { 32 } else { glob.matches('/').count() + 1 };
        let only_name = Some(rest.replace("{object}", object)).filter(|name| is_plain && !name.is_empty());
        let fixed_start = only_name.clone().unwrap_or_else(|| fixed_start(&rest, object));
        let mut fixed_starts = vec![fixed_start.clone()];
        if loose_regex.is_some()
            && let Some(first) = fixed_start.chars().next()
        {
            // A name in another letter case has to be seen too.
            fixed_starts = vec![first.to_ascii_uppercase().to_string(), first.to_ascii_lowercase().to_string()];
            fixed_starts.dedup();
        }
        let mut hidden_parts = Vec::new();
        for part in glob.replace(DATE_MARK, "*").split('/').filter(|part| is_hidden(part)) {
            hidden_parts
                .extend(GlobBuilder::new(part).backslash_escape(false).build().map(|glob| glob.compile_matcher()));
        }
        Ok(Self { base, regex, loose_regex, depth, only_name, fixed_starts, hidden_parts })
    }

    /// Whether it names this file, or a folder that holds it.
    pub fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name.as_bytes())
    }

    /// The same for a path that has the base in it.
    pub fn matches_path(&self, path: &str) -> bool {
        let name = path.trim_start_matches("./").strip_prefix(self.base.trim_start_matches("./"));
        name.is_some_and(|name| self.matches(name))
    }

    /// Whether it matches, or nearly does.
    pub fn is_worth_a_look(&self, name: &str) -> bool {
        let Some(loose) = &self.loose_regex else {
            return self.matches(name) || finished_name(name).is_some_and(|name| self.matches(name));
        };
        let names = [Some(name), finished_name(name), unpacked_name(name)];
        names.into_iter().flatten().any(|name| loose.is_match(name.as_bytes()))
    }

    /// Whether a wildcard has led into a hidden folder on this way down from the base.
    pub fn strays_into_hidden(&self, folders: &str) -> bool {
        let is_asked_for = |folder: &str| self.hidden_parts.iter().any(|part| part.is_match(folder));
        folders.split('/').any(|folder| is_hidden(folder) && !is_asked_for(folder))
    }
}
