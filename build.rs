//! Links the command of the dev profile at a fixed address.
//!
//! The tests start it thousands of times, and unoptimized it has so many pointers that relocating them takes longer than
//! a small query. A release stays position-independent.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    if is("PROFILE", "debug") && is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
