//! Text for the user that knows which of its parts are values from a source.
//!
//! The terminal shows all of it. A notification gets the wording alone, and so does the run log after an erasure.

use std::borrow::Borrow;
use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize};

use crate::text::{excerpt, printable};

/// What stands in the place of a value that is not shown.
const WITHHELD: &str = "[…]";

/// A sentence of a note or an error. It can be used as a `str`.
#[derive(Debug, Clone, Default, PartialEq, Eq, derive_more::Display, Serialize, Deserialize)]
#[display("{text}")]
pub struct Message {
    text: String,
    /// Where the values are in the text, in ascending order.
    values: Vec<Range<usize>>,
}

/// Joins wording and values, as in `message!["the row ends after ", Message::quote(field)]`.
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        $crate::message::Message::default()$(.then($part))+
    };
}
pub(crate) use message;

impl Message {
    /// Text that comes from a source's rows, or from a library that may have quoted them.
    pub(crate) fn value(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { values: std::iter::once(0..text.len()).collect(), text }
    }

    /// The start of a value, between backticks.
    pub(crate) fn quote(value: &str) -> Self {
        message!["`", Self::value(excerpt(value)), "`"]
    }

    /// A stored text with the stored places of its values. If those do not fit it, all of it counts as a value.
    pub(crate) fn restored(text: &str, values: Vec<Range<usize>>) -> Self {
        let are_in_order = values.is_sorted_by(|one, next| one.end <= next.start);
        if are_in_order && values.iter().all(|place| text.get(place.clone()).is_some()) {
            Self { text: text.to_owned(), values }
        } else {
            Self::value(text)
        }
    }

    pub(crate) fn then(mut self, more: impl Into<Self>) -> Self {
        let more = more.into();
        let offset = self.text.len();
        self.text += &more.text;
        for place in more.values {
            self.values.push(place.start + offset..place.end + offset);
        }
        self
    }

    pub(crate) fn places_of_values(&self) -> &[Range<usize>] {
        &self.values
    }

    /// The values that it quotes.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|place| &self.text[place.clone()])
    }

    /// Its wording, with `[…]` in the place of each value.
    pub fn without_values(&self) -> Self {
        self.rewritten(|wording| wording.into(), |_| WITHHELD.into())
    }

    /// The same on one line, with control characters spelled out.
    pub(crate) fn printable(&self) -> Self {
        self.rewritten(|wording| printable(wording).as_ref().into(), |value| Self::value(printable(value)))
    }

    fn rewritten(&self, wording: impl Fn(&str) -> Self, value: impl Fn(&str) -> Self) -> Self {
        let mut rewritten = Self::default();
        let mut done = 0;
        for place in &self.values {
            rewritten = rewritten.then(wording(&self.text[done..place.start])).then(value(&self.text[place.clone()]));
            done = place.end;
        }
        rewritten.then(wording(&self.text[done..]))
    }
}

impl From<String> for Message {
    fn from(wording: String) -> Self {
        Self { text: wording, values: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(wording: &str) -> Self {
        wording.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(wording: &String) -> Self {
        wording.clone().into()
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Message {
    fn borrow(&self) -> &str {
        &self.text
    }
}

impl PartialEq<&str> for Message {
    fn eq(&self, other: &&str) -> bool {
        self.text == *other
    }
}
