//! Finds the arrays in an envelope that `records` could name. No load ever chooses one.

use std::fmt;
use std::io::BufReader;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::Result;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;

/// All that matters of a value here. The file may be larger than memory.
#[derive(Default)]
struct Outline {
    is_object: bool,
    /// The arrays of objects that are the value or are reached through objects alone: the way to each, and its length.
    arrays: Vec<(Vec<String>, usize)>,
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((name, member)) = members.next_entry::<String, Self>()? {
            for (path, length) in member.arrays {
                self.arrays.push(([vec![name.clone()], path].concat(), length));
            }
        }
        Ok(Self { is_object: true, ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut length = 0;
        let mut are_objects = true;
        while let Some(item) = items.next_element::<Self>()? {
            length += 1;
            are_objects &= item.is_object;
        }
        Ok(Self { arrays: Vec::from_iter(are_objects.then(|| (Vec::new(), length))), ..self })
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}

/// The file's outline, if it is one object. Its faults are for the read to tell.
fn one_object(file: &Readable) -> Result<Option<Outline>> {
    let text = BufReader::new(Text::open(file, None, Arc::new(|_| ()))?);
    Ok(serde_json::from_reader::<_, Outline>(text).ok().filter(|whole| whole.is_object))
}

pub fn is_one_object(file: &Readable) -> Result<bool> {
    Ok(one_object(file)?.is_some())
}

/// If the file is one object, the paths of its arrays of objects, with their lengths.
pub fn arrays_in_envelope(file: &Readable) -> Result<Vec<(String, usize)>> {
    let arrays = one_object(file)?.map(|whole| whole.arrays).unwrap_or_default();
    Ok(arrays.into_iter().map(|(path, length)| (path.join("."), length)).collect())
}
