//! Files whose names nearly match a path with `{date}`. Such a file is most likely a delivery, which must not be lost.

use super::file_names::is_passed_over;
use super::pattern::Pattern;
use crate::config::SystemPath;
use crate::text::{some_of, yaml_scalar};
use crate::{Error, Result};

pub struct NearMiss {
    /// With the pattern's base.
    path: String,
    /// What stands in the place of the date.
    spelling: String,
}

impl NearMiss {
    /// `name` is below the base, and the pattern does not match it.
    pub fn of(pattern: &Pattern, name: &str) -> Option<Self> {
        let groups = pattern.loose_regex.as_ref()?.captures(name.as_bytes())?;
        let spelling = String::from_utf8_lossy(groups.get(1)?.as_bytes()).into_owned();
        let is_in_delta_log = name.contains("/_delta_log/");
        (is_in_delta_log || !is_passed_over(name)).then(|| Self { path: format!("{}{name}", pattern.base), spelling })
    }

    /// Whether there is a word beside the date, as in `order_items_2026-01-31.csv` for `order_{date}.csv`.
    fn has_word(&self) -> bool {
        super::dates::parse(&self.spelling).is_none() && self.spelling.contains(char::is_alphabetic)
    }
}

/// Fails unless each file is another table's. `others` are the paths of all tables of the config, each with its object.
pub fn check(mut misses: Vec<NearMiss>, place: &SystemPath, others: &[(SystemPath, String)]) -> Result<()> {
    if place.pattern.contains("{object}") && !misses.is_empty() {
        let of_any_object = Pattern::new(&archive_of(&place.pattern).replace("{object}", "*"), "", false)?;
        misses.retain(|miss| !(miss.has_word() && of_any_object.matches_path(&miss.path)));
    }
    for (other, object) in others {
        if !misses.is_empty()
            && let Ok(pattern) = Pattern::new(archive_of(&other.pattern), object, false)
        {
            misses.retain(|miss| !pattern.matches_path(&miss.path));
        }
    }
    let Some(first) = misses.first() else { return Ok(()) };

    let is_secret = place.secret.is_some();
    let names: Vec<_> = misses.iter().map(|miss| if is_secret { &miss.spelling } else { &miss.path }).collect();
    let glob = match first.path.rsplit('/').find(|part| part.contains(&first.spelling)) {
        Some(name) if !is_secret => globset::escape(name),
        _ => format!("*{}*", globset::escape(&first.spelling)),
    };
    Err(Error::source(format!("{} nearly matches `path`, and would be left out", some_of(&names))).with_help(format!(
        "if it is an extract, give it the letter case of `path` and a date like 2026-01-31 or 2026-01-31T180000; \
         otherwise pass over it with `ignore_files: [{}]` on the system",
        yaml_scalar(&glob)
    )))
}

/// The path without the part that names members of an archive.
fn archive_of(path: &str) -> &str {
    path.to_ascii_lowercase().find(".zip/").map_or(path, |at| &path[..at + ".zip".len()])
}
