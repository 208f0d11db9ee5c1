//! Reads YAML within limits, and finds the line of a key.

use std::cell::Cell;
use std::fmt;
use std::io::Read;
use std::io::Write;
use std::path::Path;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::Value;

use crate::{Error, Result};

const MAX_BYTES: usize = 16 << 20;

/// The YAML scanner takes time that grows with the square of the nesting.
const MAX_OPEN_BRACKETS: usize = 1000;

/// Reads a config or `logic` file.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::config(format!("cannot read {}: {cause}", path.display())).caused_by(cause))?;
    if bytes.len() > MAX_BYTES {
        let fault = format!("{} is larger than the limit of 16 MiB", path.display());
        return Err(Error::config(fault).with_help("split it up"));
    }
    let (text, _, broken) = encoding_rs::UTF_8.decode(&bytes);
    if broken {
        return Err(Error::config(format!("{} is not UTF-8", path.display())).with_help("save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Replaces a file that a user has written in one step. It keeps its permissions, and a link to it stays one.
pub fn replace_text(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(path.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

pub fn parse(text: &str) -> Result<Value> {
    if text.len() > MAX_BYTES {
        return Err(Error::config("it is larger than the limit of 16 MiB").with_help("split it up"));
    }
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(matches!(byte, b'[' | b'{')))
            .saturating_sub(usize::from(matches!(byte, b']' | b'}')));
        Some(*depth)
    });
    if depths.max() > Some(MAX_OPEN_BRACKETS) {
        return Err(Error::config("the YAML is nested too deeply").with_help("close the brackets"));
    }
    let left = Cell::new(Some(MAX_BYTES));
    let measured = Budget(&left).deserialize(serde_yaml::Deserializer::from_str(text));
    if left.get().is_none() || measured.is_err_and(|error| error.to_string().contains("repetition limit")) {
        return Err(Error::config("its YAML aliases expand beyond the limit of 16 MiB").with_help("use fewer aliases"));
    }
    let broken = |error: serde_yaml::Error| {
        Error::config(format!("this is not valid YAML: {error}"))
            .with_help("check the indentation there, and put quotes around values with { } : # or *")
    };
    let mut value: Value = serde_yaml::from_str(text).map_err(broken)?;
    value.apply_merge().map_err(broken)?;
    Ok(value)
}

/// Walks a document as its aliases expand it, and keeps nothing.
#[derive(Clone, Copy)]
struct Budget<'a>(&'a Cell<Option<usize>>);

impl Budget<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(bytes + 2)));
        self.0.get().map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Budget<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! small_scalars {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            self.spend(0)
        })*
    };
}

impl<'de> Visitor<'de> for Budget<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    small_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );
    small_scalars!(visit_unit(), visit_none());

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        self.spend(0)
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        de::VariantAccess::newtype_variant_seed(tagged.variant_seed(self)?.1, self)
    }
}

/// The line of the key at `path`, or of the nearest key above it that is written out.
///
/// A `Value` has no positions, but an error has one. So this reads the text again and fails at that key.
pub fn line_of(text: &str, path: &[String]) -> Option<usize> {
    (1..=path.len()).rev().find_map(|length| {
        let error = FailAt(&path[..length]).deserialize(serde_yaml::Deserializer::from_str(text)).err()?;
        error.location().map(|at| at.line())
    })
}

struct FailAt<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for FailAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for FailAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(on_path) = entries.next_key_seed(KeyOn(self.0))? {
            if on_path {
                entries.next_value_seed(FailAt(&self.0[1..]))?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Whether a key is the first of a path. Fails if it is also the last.
struct KeyOn<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for KeyOn<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyOn<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        match self.0 {
            [last] if last == key => Err(E::custom("found")),
            path => Ok(path.first().is_some_and(|first| first == key)),
        }
    }
}
