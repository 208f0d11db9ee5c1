//! A file's BLAKE3 hash from those of its parts, which can be hashed side by side.
//!
//! BLAKE3 is a binary tree. So all parts but the last must have one size, which is a power of two.

use blake3::Hasher;
use blake3::hazmat::{HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root};

use crate::model::SourceFile;

/// The size of a leaf of that tree.
pub const LEAST_PART: u64 = blake3::CHUNK_LEN as u64;

pub type PartHash = [u8; 32];

/// A hasher for the part that begins at this place.
pub fn hasher_at(offset: u64) -> Hasher {
    let mut hasher = Hasher::new();
    hasher.set_input_offset(offset);
    hasher
}

/// It has had its part, which is not empty, of a file of this size.
pub fn finish(hasher: &Hasher, size: u64) -> PartHash {
    if hasher.count() == size { hasher.finalize().into() } else { hasher.finalize_non_root() }
}

pub fn of_part(offset: u64, size: u64, bytes: &[u8]) -> PartHash {
    finish(hasher_at(offset).update(bytes), size)
}

/// The left branch of a node is the largest full tree that leaves a part for the right one.
fn branches(parts: &[PartHash]) -> (PartHash, PartHash) {
    let node = |parts: &[PartHash]| match parts {
        [only] => *only,
        _ => {
            let (left, right) = branches(parts);
            merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    };
    let (left, right) = parts.split_at(parts.len().next_power_of_two() / 2);
    (node(left), node(right))
}

/// `parts` are all of the file's, in their order.
pub fn file_of(path: &str, size: u64, parts: &[PartHash]) -> SourceFile {
    let hash = match parts {
        [] => blake3::hash(&[]),
        [whole] => (*whole).into(),
        _ => {
            let (left, right) = branches(parts);
            merge_subtrees_root(&left, &right, Mode::Hash)
        }
    };
    SourceFile { path: path.to_owned(), size, blake3: hash.to_string() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_parts_give_the_hash_of_the_whole() {
        let bytes: Vec<_> = (0..20_000_u32).map(|at| (at % 251) as u8).collect();
        for size in [1, 1024, 1025, 2048, 3000, 4096, 5121, 8192, 19_999] {
            for part in [1024, 4096] {
                let hash_of = |(number, own)| super::of_part((number * part) as u64, size as u64, own);
                let parts: Vec<_> = bytes[..size].chunks(part).enumerate().map(hash_of).collect();
                assert_eq!(super::file_of("", size as u64, &parts).blake3, blake3::hash(&bytes[..size]).to_string());
            }
        }
    }
}
