//! The tests that need more than commands and rows, which are in `tests/stories`: odd bytes, the library, other programs,
//! failing writes, and properties. They are one binary, because linking DataFusion is slow.
//!
//! Those marked as ignored are the slow tier. `docs/testing.md` says what goes where.

mod alter;
mod answers;
mod archives;
mod audit;
mod backfill;
mod change_formats;
mod changes_properties;
mod checks;
mod commands;
mod config;
mod csv;
mod csv_properties;
mod cursor;
mod damage;
mod damaged_data;
mod databases;
mod dialects;
mod docs;
mod drift;
mod durability;
mod erase;
mod erase_faults;
mod erase_properties;
mod erase_spellings;
mod erase_stars;
mod event_properties;
mod explain_properties;
mod feed;
mod feed_properties;
mod fingerprint_properties;
mod fingerprints;
mod follow;
mod follow_properties;
mod freshness;
mod golden;
mod guard;
mod import;
mod json;
mod layers;
mod library;
mod memory;
mod merge_properties;
mod models;
mod new;
mod new_guesses;
mod notifications;
mod operators;
mod other_writers;
mod output;
mod past;
mod pieces;
mod pipeline;
mod publish;
mod quarantine;
mod queries;
mod quirks;
mod redo;
mod released;
mod replay;
mod replay_past;
mod rounds;
mod s3_faults;
mod source_time;
mod streaming;
#[path = "../support/mod.rs"]
pub mod support;
mod team;
mod thresholds;
mod timeline_properties;
mod typed_sources;
mod vacuum;
mod vectors;
mod verify;
mod workbook_looks;
mod workbooks;

/// The tests that call the library get the allocator of the command, which is quicker.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
