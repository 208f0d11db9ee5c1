//! pipetree turns full CSV and Parquet extracts into trustworthy history.
//!
//! A YAML file describes the tables. pipetree compiles it into SQL, DataFusion runs that, and the result is one atomic
//! commit to a Delta table. [`Pipeline`] does what the commands `plan`, `apply` and `query` do. The [`timeline`] module
//! stores daily copies without a key.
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
//! assert!(plans.tables[0].sql.contains("CREATE VIEW missing AS"));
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
mod export;
mod pipeline;
mod record;
mod run;
mod scaffold;
mod source;
mod store;
mod syntax;
mod text;
pub mod timeline;
mod types;

pub use datafusion;
pub use object_store;

#[doc(hidden)]
pub use cli::main as command_line;
pub use config::Selection;
pub use error::{Error, ErrorKind, Result};
pub use pipeline::Pipeline;
pub use record::{Counts, SourceFile, Status, TableRun};
pub use run::{ApplyOptions, Event, Observer, PlanOptions, Plans, Run, TablePlan};
