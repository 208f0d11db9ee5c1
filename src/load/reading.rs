//! Reads a load's delivery, and refuses one that may not be what it is taken for.

use std::sync::Arc;

use tracing::{Instrument, Span, info_span};

use super::refusals::{origin_checks, overlaps, shortened};
use super::{Event, Load};
use crate::engine::cluster::Workplace;
use crate::model::ErasedKeys;
use crate::source::{self, Expect, Extract, Reader, Sieve};
use crate::store::Table;
use crate::types::Column;
use crate::{Result, clock};

impl Load<'_> {
    /// Reads the delivery, and fails if it may not be what it is taken for. A replay does not ask that again.
    pub(super) async fn read_and_judge(
        &self,
        table: &Table,
        erased: &ErasedKeys,
        keeps_rows: bool,
        sieve: Option<Sieve>,
    ) -> Result<Extract> {
        self.judge_label(table)?;
        let extract = self.read_with(Reader { keeps_rows, sieve, ..self.reader(table, erased)? }).await?;
        self.judge_extract(table, erased, extract).await
    }

    /// The same, by the executors of a cluster.
    pub(super) async fn read_on_cluster(
        &self,
        table: &Table,
        erased: &ErasedKeys,
        workplace: &Arc<Workplace>,
    ) -> Result<Extract> {
        self.judge_label(table)?;
        let reading = source::read_on_cluster(self.delivery, self.reader(table, erased)?, workplace.clone());
        let extract = reading.instrument(self.reading_span()).await?;
        self.judge_extract(table, erased, extract).await
    }

    fn judge_label(&self, table: &Table) -> Result<()> {
        let label = self.delivery.label();
        origin_checks::check_is_whole(self.rules, label)?;
        origin_checks::check_same_database(table, label, self.flags, &self.origin.command)
    }

    async fn judge_extract(&self, table: &Table, erased: &ErasedKeys, extract: Extract) -> Result<Extract> {
        if let Some(refusal) = extract.refusals.first() {
            return Err(refusal.clone());
        }
        // A merge keeps one row of each key anyway.
        if self.rules.strategy.merge().is_none() {
            source::check_no_file_comes_twice(&extract)?;
        }
        if !self.flags.init {
            shortened::check_none_is_stored_whole(&extract, table, &self.environment.resources).await?;
            overlaps::check_snapshot_is_new(self, table, &extract).await?;
        }
        if self.rules.takes_rows_again() {
            overlaps::check_none_is_a_copy(self, table, erased).await?;
            overlaps::check_rows_are_new(self, table, &extract).await?;
            if self.rules.remembers_files() && self.delivery.as_files().is_some() && !self.flags.init {
                overlaps::check_is_no_lost_load(self, table, &extract).await?;
            }
        }
        Ok(extract)
    }

    /// Without `keeps_rows`, only the columns are found and the rows are dropped as they come.
    pub async fn read(&self, table: &Table, erased: &ErasedKeys, keeps_rows: bool) -> Result<Extract> {
        self.read_with(Reader { keeps_rows, ..self.reader(table, erased)? }).await
    }

    /// Those that the delivery has before any is derived.
    pub async fn delivered_columns(&self, table: &Table) -> Result<Vec<Column>> {
        let reader = Reader { keeps_rows: false, ..self.reader(table, &ErasedKeys::default())? };
        source::columns_of(self.delivery, reader).await
    }

    /// Reads all rows, with where each stands in its file.
    pub async fn read_with_origins(&self, table: &Table, erased: &ErasedKeys) -> Result<Extract> {
        self.read_with(Reader { wants_origins: true, ..self.reader(table, erased)? }).await
    }

    async fn read_with(&self, reader: Reader) -> Result<Extract> {
        source::read(self.delivery, &reader).instrument(self.reading_span()).await
    }

    fn reading_span(&self) -> Span {
        info_span!("read", from = ?self.delivery.label().shown)
    }

    pub(super) fn reader(&self, table: &Table, erased: &ErasedKeys) -> Result<Reader> {
        let label = self.delivery.label();
        if let Some(date) = label.date {
            clock::check_not_ahead(date, &format!("the date of {}", label.shown))?;
        }
        let expect = Expect::new(self.rules, self.basis(table, erased)?.expectation()?);
        let environment = self.environment.clone();
        let name = self.origin.table.clone();
        Ok(Reader {
            run_time: Some(self.run_time()),
            progress: Arc::new(move |bytes| environment.tell(Event::Read { table: &name, bytes })),
            ..Reader::new(expect, &self.environment.resources)
        })
    }
}
