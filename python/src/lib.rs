//! `pipetree._native`, the bridge between the Python package and the Rust API.
//!
//! Options come in as dicts, records go out as JSON, and rows go both ways as Arrow streams. The package in
//! `python/pipetree` gives all of that its names and types.

mod columns;
mod foreign;
mod options;
mod pipeline;
mod rows;
mod stream;
mod timeline;
mod wait;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exception of this name in `pipetree.errors`.
fn exception(kind: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made = py.import("pipetree.errors").and_then(|errors| errors.call_method1("of_kind", (kind, message)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

fn raised(error: pipetree::Error) -> PyErr {
    exception(error.kind().name(), error.to_string())
}

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pipetree::wheel;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{pipeline::Pipeline, rows::Rows, timeline::Timeline};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        wheel::hide_panics();
        Ok(())
    }

    #[pyfunction]
    fn command(py: Python<'_>, words: Vec<OsString>) -> bool {
        py.detach(|| wheel::main_with(words))
    }

    #[pyfunction]
    fn find_drivers_in(package_folders: Vec<PathBuf>) {
        pipetree::find_drivers_in(package_folders);
    }

    #[pyfunction]
    fn printable(text: &str) -> String {
        wheel::printable(text).into_owned()
    }
}
