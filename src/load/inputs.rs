//! The relations that a plan reads, and a session that fits them.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use crate::Result;
use crate::compile::Plan;
use crate::engine::{Resources, Session, Stage, Target, converted_rows, fit_columns, no_rows, staged_batch};
use crate::model::thresholds;
use crate::source::Extract;
use crate::store::{DataFile, Location, Stored, read_remembered};
use crate::types;

/// The inputs besides the stored rows and `run`, each with its name. `former` is the table before a redo.
pub async fn given_inputs(
    plan: &Plan,
    extract: Option<&Extract>,
    location: &Location,
    former: Option<&Stored>,
    resources: &Arc<Resources>,
) -> Result<Vec<(&'static str, LogicalPlan)>> {
    let source = match extract {
        Some(extract) => fit_columns(extract.plan("source")?, &plan.source)?,
        None => no_rows(&types::schema_of(&plan.source))?,
    };
    let mut inputs = vec![(plan.delivered_input(), source)];
    if let Some(input) = &plan.keys {
        let rows = match extract.and_then(|extract| extract.keys.clone()) {
            Some(keys) => fit_columns(keys, &input.columns)?,
            None => no_rows(&types::schema_of(&input.columns))?,
        };
        inputs.push((input.name, rows));
    }
    if !plan.former.is_empty()
        && let Some(former) = former
    {
        inputs.push(("former", converted_rows(location, former, &plan.former, &plan.former_fits)?));
    }
    if !plan.unreadable.is_empty() {
        let rows = match extract.and_then(|extract| extract.unreadable.as_ref()) {
            Some(unreadable) => fit_columns(unreadable.rows.plan("unreadable")?, &plan.unreadable)?,
            None => no_rows(&types::schema_of(&plan.unreadable))?,
        };
        inputs.push(("unreadable", rows));
    }
    if let Some(erased) = &plan.erased {
        inputs.push(("erased", staged_batch("erased", erased, resources)?));
    }
    if let Some(remembered) = &plan.remembered {
        let stage = Stage::new(resources);
        for (number, file) in remembered.files.iter().enumerate() {
            let rows = read_remembered(location, file, &remembered.columns).await?;
            let batch_rows = thresholds().batch_rows;
            for start in (0..rows.num_rows()).step_by(batch_rows) {
                stage.push((number, start), &rows.slice(start, batch_rows.min(rows.num_rows() - start)))?;
            }
        }
        inputs.push(("remembered", stage.finish(&types::schema_of(&remembered.columns)).plan("remembered")?));
    }
    Ok(inputs)
}

/// A session that is sized for a plan's inputs.
pub fn session_for(plan: &Plan, target: &Target, extract: Option<&Extract>, resources: &Arc<Resources>) -> Session {
    let stored_rows: usize = target.files().iter().map(DataFile::live_rows).sum();
    let stored_bytes = usize::try_from(target.files().iter().map(|file| file.size).sum::<u64>()).unwrap_or(usize::MAX);
    let (rows, row_bytes) = extract.map_or((0, 0), |extract| (extract.kept_rows(), extract.row_bytes()));
    let row_bytes = row_bytes.max(stored_bytes / stored_rows.max(1));
    let session = Session::new(resources, stored_rows + rows).expecting_row_bytes(row_bytes).with_run_time(plan.clock);
    if plan.has_distant_repeats { session.expecting_distant_repeats() } else { session }
}
