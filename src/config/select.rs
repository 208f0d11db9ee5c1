//! Chooses the tables that a command works on.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use globset::GlobBuilder;

use super::{Config, TableConfig, TableName};
use crate::text::{did_you_mean, same_name};
use crate::{Error, Result};

/// Which tables to work on. The default is all of them. The fields apply in their order.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Selection", about = None, long_about = None)]
#[non_exhaustive]
pub struct Selection {
    /// Only these tables, each as schema.table, a bare name that only one table has, a layer, or a glob such as 'gold.dim_*'
    #[arg(long, value_delimiter = ',', value_name = "TABLES")]
    pub select: Vec<String>,
    /// Only tables with one of these tags
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
    /// Add the tables that depend on the chosen ones
    #[arg(long)]
    pub with_dependents: bool,
    /// Add the tables that the chosen ones depend on
    #[arg(long)]
    pub with_ancestors: bool,
    /// Leave out tables with this tag, whatever else chose them
    #[arg(long = "exclude-tag", value_name = "TAG")]
    pub exclude_tags: Vec<String>,
}

impl Config {
    /// Each tag with its tables.
    pub fn tags(&self) -> BTreeMap<&str, Vec<&TableName>> {
        let mut tags = BTreeMap::<_, Vec<_>>::new();
        for table in &self.tables {
            table.tags.iter().for_each(|tag| tags.entry(tag.as_str()).or_default().push(&table.name));
        }
        tags
    }

    /// Those that one word of `--select` stands for. A table comes before a layer of its name.
    pub fn tables_named(&self, word: &str) -> Result<Vec<&TableName>> {
        if !word.contains(['*', '?', '[']) {
            let is_table = self.tables.iter().any(|table| same_name(&table.name.table, word));
            let is_of_layer = |table: &&Arc<TableConfig>| !is_table && same_name(&table.layer, word);
            let layer: Vec<_> = self.tables.iter().filter(is_of_layer).map(|table| &table.name).collect();
            return if layer.is_empty() { Ok(vec![&self.table(word)?.name]) } else { Ok(layer) };
        }
        let help = "write it like 'gold.dim_*'; `pipetree graph` lists the tables";
        let glob = GlobBuilder::new(word).case_insensitive(true).build();
        let glob = glob.map_err(|cause| Error::config(cause.to_string()).with_help(help))?.compile_matcher();
        let fits =
            |name: &&TableName| glob.is_match(if word.contains('.') { name.to_string() } else { name.table.clone() });
        let found: Vec<_> = self.tables.iter().map(|table| &table.name).filter(fits).collect();
        if found.is_empty() {
            Err(Error::config(format!("`{word}` matches no table")).with_help(help))
        } else {
            Ok(found)
        }
    }

    /// The chosen tables, parents first.
    pub fn select(&self, selection: &Selection) -> Result<Vec<Arc<TableConfig>>> {
        let known = self.tags();
        // A misspelt --exclude-tag would run the very tables that it was meant to spare.
        if let Some(tag) =
            selection.tags.iter().chain(&selection.exclude_tags).find(|tag| !known.contains_key(tag.as_str()))
        {
            let fault = format!("no table has the tag `{tag}`");
            return Err(Error::config(fault).with_help(did_you_mean(tag, known.into_keys())));
        }
        let mut named = HashSet::new();
        for name in &selection.select {
            named.extend(self.tables_named(name.trim())?);
        }
        let has_any = |table: &TableConfig, tags: &[String]| table.tags.iter().any(|tag| tags.contains(tag));
        let matches = |table: &&Arc<TableConfig>| {
            (named.is_empty() || named.contains(&table.name))
                && (selection.tags.is_empty() || has_any(table, &selection.tags))
        };
        let mut chosen: HashSet<&TableName> = self.tables.iter().filter(matches).map(|table| &table.name).collect();
        for table in &self.tables {
            if selection.with_dependents && table.parents.iter().any(|parent| chosen.contains(parent)) {
                chosen.insert(&table.name);
            }
        }
        for table in self.tables.iter().rev() {
            if selection.with_ancestors && chosen.contains(&table.name) {
                chosen.extend(&table.parents);
            }
        }
        let stays =
            |table: &&Arc<TableConfig>| chosen.contains(&table.name) && !has_any(table, &selection.exclude_tags);
        let tables: Vec<_> = self.tables.iter().filter(stays).cloned().collect();
        if tables.is_empty() {
            return Err(Error::config("the selection matches no table")
                .with_help("--select and --tag must both hold; `pipetree validate --list-tags` shows the tags"));
        }
        Ok(tables)
    }
}
