//! `pipetree release-slot`

use super::output;
use crate::{Pipeline, Result};

#[derive(clap::Args)]
pub struct ReleaseSlotArguments {
    /// The system's name in the config
    system: String,
    /// Name the slots, and drop none
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(arguments: ReleaseSlotArguments, pipeline: &Pipeline) -> Result<bool> {
    let slots = pipeline.release_slot(&arguments.system, arguments.dry_run).await?;
    for slot in &slots {
        output::say(&format!("{} the slot {slot}", if arguments.dry_run { "would drop" } else { "dropped" }));
    }
    if slots.is_empty() {
        output::say("The server has no slot of this system, config and warehouse.");
    } else if !arguments.dry_run {
        output::say(
            "The changes that were pending are given up. To go on with `replication`, run `apply --full` once.",
        );
    }
    Ok(true)
}
