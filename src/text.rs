//! Small helpers for users' text in messages.

use std::borrow::Cow;

fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&needs_escape) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if needs_escape(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The text on one line, with control characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, steers_terminal)
}

/// As [`printable`], but line breaks and tabs stay.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| steers_terminal(c) && c != '\n' && c != '\t')
}

/// The start of a value that may be very long.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A library's error as one short line: its innermost cause, without the backtrace that some errors print.
pub fn cause_of(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error);
    innermost.to_string().lines().next().unwrap_or_default().chars().take(300).collect()
}

/// The form in which column names are compared: without letter case, surrounding spaces and a byte order mark.
pub fn fold(name: &str) -> String {
    bare_name(name).to_lowercase()
}

/// A delivered name without what may stick to it.
pub fn bare_name(name: &str) -> &str {
    name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Whether two names mean the same column.
pub fn same_name(a: &str, b: &str) -> bool {
    a == b || fold(a) == fold(b)
}

pub fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|other| same_name(other, name))
}

/// Whether two lists, which each have a name once, have the same names in any order.
pub fn same_names(some: &[String], others: &[String]) -> bool {
    some.len() == others.len() && some.iter().all(|name| has_name(others, name))
}

/// The words of a name in small letters, as in `customer_id` and `CustomerID`.
pub fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether a column is named as those are that identify a row.
pub fn is_id_name(name: &str) -> bool {
    const ENGLISH: [&str; 18] = [
        "paid", "valid", "void", "grid", "android", "liquid", "solid", "acid", "fluid", "hybrid", "rapid", "humid",
        "said", "laid", "madrid", "david", "covid", "lipid",
    ];
    const SHORT_ENGLISH: [&str; 6] = ["aid", "bid", "kid", "lid", "mid", "did"];
    let is_id = |word: &str| {
        let is_english = ENGLISH.iter().any(|end| word.ends_with(end)) || SHORT_ENGLISH.contains(&word);
        ["key", "sku"].contains(&word) || (word.ends_with("id") && !is_english)
    };
    words_of(name).iter().any(|word| is_id(word))
}

fn likeness(a: &str, b: &str) -> f64 {
    let (a, b) = (fold(&excerpt(a)), fold(&excerpt(b)));
    (strsim::normalized_damerau_levenshtein(&a, &b) + strsim::jaro_winkler(&a, &b)) / 2.0
}

/// The known word that is most like `word`.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|other| (likeness(word, other), other));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

/// The known word that `word` may be a slip or a variant of.
pub fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, known).filter(|other| likeness(word, other) > 0.6)
}

/// "did you mean `x`?", or the choices if none is close.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some(other) if known.len() == 1 || likeness(word, other) > 0.4 => format!("did you mean `{other}`?"),
        Some(_) => format!("did you mean one of {}?", some_of(&known)),
        None => "there is none to choose from.".to_owned(),
    }
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    const SHOWN: usize = 8;
    let shown = items.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

/// The text as a YAML scalar, quoted only where YAML needs it.
pub fn yaml_scalar(text: &str) -> String {
    let plain = text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
        && !["true", "false", "null", "yes", "no", "on", "off"].contains(&text.to_lowercase().as_str());
    if plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:,=+".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A cell, as JSON has it, for a reader. Text has quotes only where it could be taken for NULL, or has spaces around it.
pub fn show_json(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => "NULL".to_owned(),
        serde_json::Value::String(text) if text.is_empty() || text == "NULL" || text.trim() != text => {
            format!("\"{text}\"")
        }
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
