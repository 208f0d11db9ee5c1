//! Finds damage, goes on after it, and removes the files that a table no longer needs.

pub mod damage;
pub mod purge;
pub mod recover;
pub mod vacuum;
