//! All tests, in one binary, because linking DataFusion is slow.
//!
//! Most tests are stories that drive the command and compare whole tables with rows written by hand. `.ci/services`
//! runs the same stories again on S3 and on a cluster, and `.ci/run` with deletion vectors. The tests that are marked as ignored need a server, a browser or
//! a large download, and `.ci/run` runs them.

mod archives;
mod audit;
mod backfill;
mod checks;
mod commands;
mod config;
mod csv;
mod csv_properties;
mod damage;
mod damaged_data;
mod databases;
mod dialects;
mod drift;
mod durability;
mod erase;
mod erase_faults;
mod erase_properties;
mod erase_spellings;
mod feed;
mod feed_properties;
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
mod merge;
mod merge_properties;
mod new;
mod notifications;
mod operators;
mod output;
mod past;
mod pipeline;
mod quarantine;
mod queries;
mod quirks;
mod redo;
mod released;
mod replay;
mod replay_past;
mod s3_faults;
mod services;
mod source_time;
mod support;
mod timeline;
mod timeline_properties;
mod typed_sources;
mod vacuum;
mod vectors;
mod verify;
mod workbooks;
