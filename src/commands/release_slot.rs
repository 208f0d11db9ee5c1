//! `release-slot`: drops a system's replication slots, so that the server stops keeping its log for them.

use crate::config::Input;
use crate::project::Project;
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Gives the names of the slots.
pub async fn release_slots(project: &Project, system: &str, dry_run: bool) -> Result<Vec<String>> {
    let systems = &project.config.systems;
    let Some(system) = systems.iter().find(|own| own.name == system) else {
        let known = systems.iter().map(|own| own.name.as_str());
        return Err(Error::config(format!("`{system}` is not under `systems`")).with_help(did_you_mean(system, known)));
    };
    let mut named = Vec::new();
    for table in &project.config.tables {
        if matches!(&table.input, Input::Source { system: own, .. } if own.name == system.name) {
            named.extend(table.rules.replication().and_then(|replication| replication.slot.clone()));
        }
    }
    let slots = project.slots_of(system)?;
    let names = slots.existing(named).await?;
    if !dry_run {
        for name in &names {
            slots.drop_slot(name.clone()).await?;
        }
    }
    Ok(names)
}
