//! A text file's bytes as UTF-8: hashed as they come, then unpacked, then decoded.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use parking_lot::Mutex;

use crate::model::SourceFile;
use crate::source::Progress;
use crate::source::find::file::{Readable, Stream, replaced};
use crate::source::find::pattern::unpacked_name;
use crate::source::pieces::{Body, Spot};
use crate::{Error, Result};

/// Stands in for bytes that are not of the file's encoding. It is not UTF-8, so the parser reports it with its line.
const BROKEN: u8 = 0xff;

struct Hashing {
    stream: io::Take<Stream>,
    hasher: blake3::Hasher,
    progress: Progress,
}

#[derive(Clone)]
struct SharedHashing(Arc<Mutex<Hashing>>);

impl Read for SharedHashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut inner = self.0.lock();
        let count = inner.stream.read(buffer)?;
        inner.hasher.update(&buffer[..count]);
        (inner.progress)(count as u64);
        Ok(count)
    }
}

/// Hashes the bytes of a packed file as they are unpacked.
struct HashingUnpacked {
    plain: Box<dyn BufRead + Send>,
    path: String,
    hasher: blake3::Hasher,
    content: Arc<OnceLock<SourceFile>>,
}

impl Read for HashingUnpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.plain.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if count == 0 && !buffer.is_empty() {
            self.content.get_or_init(|| SourceFile {
                path: self.path.clone(),
                size: self.hasher.count(),
                blake3: self.hasher.finalize().to_string(),
            });
        }
        Ok(count)
    }
}

pub struct Text {
    raw: SharedHashing,
    decoded: Box<dyn Read + Send>,
    pub encoding: &'static Encoding,
    /// It is set at the end of a file that is read in a single-byte encoding, and is UTF-8 with other letters than ASCII's.
    is_misread_utf8: Arc<AtomicBool>,
    /// Where it begins among the file's bytes, if it is just those from there on.
    plain_from: Option<usize>,
}

pub fn unsupported_compression(file: &str, name: &str) -> Error {
    Error::source(format!("{file} is packed with {name}, which pipetree does not read")).with_help(
        "unpack it first, or have it packed with gzip or zstd, or as a zip archive with Deflate and without a password",
    )
}

/// The name of the compression that these first bytes show, if it is one that is not read.
fn foreign_compression(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] => Some("bzip2"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some("xz"),
        [0x5d, 0, 0, ..] => Some("lzma"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Some("lz4"),
        [b'7', b'z', 0xbc, 0xaf, ..] => Some("7z"),
        [b'R', b'a', b'r', b'!', 0x1a, ..] => Some("rar"),
        [0xff, 0x06, 0, 0, b's', b'N', ..] => Some("snappy"),
        [0x1f, 0x9d, ..] => Some("compress"),
        _ => None,
    }
}

enum Packing {
    Gzip,
    Zstd,
}

fn packing_of(start: &[u8]) -> Option<Packing> {
    match start {
        [0x1f, 0x8b, ..] => Some(Packing::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Packing::Zstd),
        _ => None,
    }
}

/// The bytes of a file without its compression, if it has any.
pub fn unpacked(bytes: impl Read + Send + 'static, shown: &str) -> io::Result<Box<dyn BufRead + Send>> {
    let mut packed = BufReader::with_capacity(32 << 10, bytes);
    if let Some(name) = foreign_compression(packed.fill_buf()?) {
        return Err(io::Error::other(unsupported_compression(shown, name)));
    }
    let mut plain: Box<dyn BufRead + Send> = match packing_of(packed.fill_buf()?) {
        Some(Packing::Gzip) => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(packed))),
        Some(Packing::Zstd) => Box::new(BufReader::new(zstd::Decoder::with_buffer(packed)?)),
        None => Box::new(packed),
    };
    // A tar archive has its mark behind the name of its first member, which is padded with zeros.
    if plain.fill_buf()?.get(256..262) == Some(b"\0ustar") {
        return Err(io::Error::other(unsupported_compression(shown, "tar")));
    }
    Ok(plain)
}

impl Text {
    /// A byte order mark wins over `encoding`.
    pub fn open(file: &Readable, encoding: Option<&'static Encoding>, progress: Progress) -> Result<Self> {
        Self::open_start(file, encoding, progress, u64::MAX)
    }

    /// Goes through the text that a grown file had when it was loaded, and gives what `measure` has found. That is 0 for any other file.
    pub fn measure_loaded_part(
        file: &Readable,
        encoding: Option<&'static Encoding>,
        measure: impl FnOnce(&mut Self) -> Result<usize>,
    ) -> Result<usize> {
        let Some(loaded) = &file.grown_from else { return Ok(0) };
        let mut text = Self::open_start(file, encoding, Arc::new(|_| ()), loaded.size)?;
        let measured = measure(&mut text)?;
        if text.finish(file)?.blake3 == loaded.blake3 { Ok(measured) } else { Err(replaced(&file.shown)) }
    }

    /// The text of the file's first `size` bytes.
    fn open_start(file: &Readable, encoding: Option<&'static Encoding>, progress: Progress, size: u64) -> Result<Self> {
        let raw = SharedHashing(Arc::new(Mutex::new(Hashing {
            stream: file.stream()?.take(size),
            hasher: blake3::Hasher::new(),
            progress,
        })));
        let stack = || -> io::Result<Self> {
            let mut bytes = BufReader::with_capacity(32 << 10, raw.clone());
            let is_packed = packing_of(bytes.fill_buf()?).is_some() || unpacked_name(&file.shown).is_some();
            let mut plain = unpacked(bytes, &file.shown)?;
            if size == u64::MAX && unpacked_name(&file.shown).is_some() {
                let hashing = HashingUnpacked {
                    plain,
                    path: file.shown.clone(),
                    hasher: blake3::Hasher::new(),
                    content: file.unpacked.clone(),
                };
                plain = Box::new(BufReader::new(hashing));
            }
            let (encoding, mark) = Encoding::for_bom(plain.fill_buf()?).unwrap_or((encoding.unwrap_or(UTF_8), 0));
            plain.consume(mark);
            let is_misread_utf8 = Arc::<AtomicBool>::default();
            let decoded: Box<dyn Read + Send> = match encoding == UTF_8 {
                true => Box::new(plain),
                false => Box::new(Decoding {
                    input: plain,
                    decoder: Some(encoding.new_decoder_without_bom_handling()),
                    ready: io::Cursor::default(),
                    as_utf8: encoding.is_single_byte().then(|| UTF_8.new_decoder_without_bom_handling()),
                    is_ascii: true,
                    is_misread_utf8: is_misread_utf8.clone(),
                }),
            };
            let plain_from = (!is_packed && encoding == UTF_8).then_some(mark);
            Ok(Self { raw: raw.clone(), decoded, encoding, is_misread_utf8, plain_from })
        };
        stack().map_err(|cause| file.unreadable(&cause))
    }

    /// The file's records, which begin so far into the text. `None` unless that can be read from any place.
    pub fn body(&self, offset: usize, spot: Spot) -> Option<Body> {
        let raw = self.raw.0.lock();
        let cursor = if let Stream::Disk(cursor) = raw.stream.get_ref() { Some(cursor.clone()) } else { None };
        Some(Body { offset: (self.plain_from? + offset) as u64, spot, cursor, told: raw.hasher.count() })
    }

    /// Any bytes are text in a single-byte encoding, so `Müller` would be stored as `MÃ¼ller`. All has been read.
    pub fn refusal_of_encoding(&self, file: &Readable) -> Option<Error> {
        let message = format!("{} is UTF-8, and the system's `encoding` is {}", file.shown, self.encoding.name());
        let help =
            "remove `encoding`; if other files still need it, have this one saved in it, or with a byte order mark";
        self.is_misread_utf8.load(Relaxed).then(|| Error::source(message).with_help(help))
    }

    /// What was read, once all of it has been.
    pub fn finish(mut self, file: &Readable) -> Result<SourceFile> {
        io::copy(&mut self.raw, &mut io::sink()).map_err(|cause| file.unreadable(&cause))?;
        let raw = self.raw.0.lock();
        raw.stream.get_ref().check_unchanged(&file.shown)?;
        Ok(SourceFile { path: file.shown.clone(), size: raw.hasher.count(), blake3: raw.hasher.finalize().to_string() })
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoded.read(buffer)
    }
}

struct Decoding {
    input: Box<dyn BufRead + Send>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    ready: io::Cursor<Vec<u8>>,
    /// Follows the input of a single-byte encoding for as long as that is valid UTF-8.
    as_utf8: Option<Decoder>,
    is_ascii: bool,
    is_misread_utf8: Arc<AtomicBool>,
}

impl Read for Decoding {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.ready.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(decoder) = &mut self.decoder else { return Ok(0) };
            let input = self.input.fill_buf()?;
            let mut output = vec![0; input.len() * 3 + 16];
            let ended = input.is_empty();
            let (outcome, read, written) = decoder.decode_to_utf8_without_replacement(input, &mut output, ended);
            output.truncate(written);
            output.extend(matches!(outcome, DecoderResult::Malformed(..)).then_some(BROKEN));
            if let Some(as_utf8) = &mut self.as_utf8 {
                self.is_ascii &= input[..read].is_ascii();
                let (outcome, ..) =
                    as_utf8.decode_to_utf8_without_replacement(&input[..read], &mut vec![0; read + 16], ended);
                if outcome != DecoderResult::InputEmpty {
                    self.as_utf8 = None;
                } else if ended {
                    self.is_misread_utf8.store(!self.is_ascii, Relaxed);
                }
            }
            self.input.consume(read);
            self.ready = io::Cursor::new(output);
            if ended {
                self.decoder = None;
            }
        }
    }
}
