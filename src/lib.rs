//! pipetree turns daily extracts into trustworthy history.
//!
//! A YAML file describes the tables. pipetree compiles it into SQL, DataFusion runs that, and the result is one atomic
//! commit to a Delta table. [`Pipeline`] has a method for each command. The [`timeline`] module stores daily copies
//! without a key. The work runs on threads of the library's own, so any Tokio runtime can await it, and it is reported
//! through [`tracing`] spans.
//!
//! ```
//! use pipetree::{ApplyOptions, Pipeline, PlanOptions};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let home = folder.path();
//! std::fs::write(home.join("product.csv"), "id,name\n1,Pen\n2,Ink\n")?;
//! std::fs::write(home.join("pipeline.yaml"), "
//! systems:
//!   erp: { type: csv, path: product.csv }
//! bronze:
//!   tables:
//!     product: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true } }
//! ")?;
//!
//! let pipeline = Pipeline::load(home.join("pipeline.yaml"))?;
//! let plans = pipeline.plan(&PlanOptions::default()).await?;
//! assert!(plans.tables[0].sql.contains("CREATE VIEW changes AS"));
//!
//! let run = pipeline.apply(&ApplyOptions::default()).await?;
//! assert!(run.succeeded());
//! assert_eq!(run.tables[0].counts.inserted, 2);
//!
//! let current = pipeline.query("SELECT name FROM bronze.product WHERE _is_current", None).await?;
//! assert_eq!(current.count().await?, 2);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod audit;
mod cli;
mod clock;
mod compile;
mod config;
mod engine;
mod error;
mod lineage;
mod message;
mod model;
mod pipeline;
mod report;
mod run;
mod scaffold;
mod source;
mod store;
mod syntax;
#[cfg(test)]
mod testing;
mod text;
pub mod timeline;
mod types;

pub use datafusion;
pub use object_store;

pub use audit::{BrokenInvariant, RowChanges, Verified};
#[doc(hidden)]
pub use cli::main as command_line;
#[doc(hidden)]
pub use cli::wheel;
pub use config::Selection;
pub use error::{Error, ErrorKind, Result};
pub use message::Message;
pub use model::{
    ChangeKind, CheckOutcome, Counts, Difference, HistoryFormat, HistoryTool, OnFailure, Quote, RowChange, SourceFile,
    Status, TableRun, Warning,
};
pub use pipeline::{LogOptions, Pipeline, QueryOptions, TableInfo, TableOutcome, cluster, export};
pub use run::erase::EraseOptions;
pub use run::import::ImportOptions;
pub use run::recover::Recovered;
pub use run::replay::{ReplayOptions, Replayed};
pub use run::restore::RestoreOptions;
pub use run::vacuum::{Tidied, VacuumOptions};
pub use run::{ApplyOptions, Event, Observer, PlanOptions, Plans, Run, TablePlan};
pub use scaffold::{NewOptions, NewTable};
#[doc(hidden)]
pub use source::find_drivers_in;
pub use types::parse::parse_time;
