//! The two laws of timelines, through the library.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use pipetree::datafusion::prelude::{DataFrame, SessionContext};
use pipetree::timeline::{self, Timestamp, TransformOptions};
use proptest::prelude::*;

use crate::rounds::rounds;
use crate::support::Project;

type Snapshot = (i64, Vec<(Option<&'static str>, Option<f64>)>);

fn frame(snapshots: &[Snapshot]) -> DataFrame {
    let rows = || snapshots.iter().flat_map(|(at, rows)| rows.iter().map(move |row| (*at, row)));
    let columns: [(&str, ArrayRef, bool); 3] = [
        ("text", Arc::new(rows().map(|(_, row)| row.0).collect::<StringArray>()), true),
        ("number", Arc::new(rows().map(|(_, row)| row.1).collect::<Float64Array>()), true),
        ("TIMESTAMP", Arc::new(rows().map(|(at, _)| at).collect::<Int64Array>()), true),
    ];
    SessionContext::new().read_batch(RecordBatch::try_from_iter_with_nullable(columns).unwrap()).unwrap()
}

fn at(timestamp: i64) -> TransformOptions {
    let mut options = TransformOptions::new();
    options.at = Some(timestamp.into());
    options
}

async fn lines(frame: DataFrame) -> Vec<String> {
    let (mut lines, options) = (Vec::new(), FormatOptions::new().with_null("NULL"));
    for batch in frame.collect().await.unwrap() {
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        lines.extend(
            (0..batch.num_rows())
                .map(|row| columns.iter().map(|c| c.value(row).to_string()).collect::<Vec<_>>().join(" | ")),
        );
    }
    lines.sort();
    lines
}

/// Snapshots with distinct timestamps, in random order.
fn snapshots() -> impl Strategy<Value = Vec<Snapshot>> {
    let row = (prop::sample::select(vec![None, Some(""), Some("a")]), prop::sample::select(vec![None, Some(f64::NAN)]));
    prop::collection::btree_map(-5..20_i64, prop::collection::vec(row, 0..7), 1..7)
        .prop_map(Vec::from_iter)
        .prop_shuffle()
}

fn every_copy_comes_back_and_the_order_of_adding_does_not_matter(config: ProptestConfig) {
    proptest!(config, |(snapshots in snapshots())| {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (whole, stepwise, options) = (Project::new("strategy: timeline"), Project::new("strategy: timeline"), TransformOptions::new());
            timeline::create_timeline(frame(&snapshots), &whole.table(), &options).await.unwrap();
            assert_eq!(lines(timeline::create_snapshots(&whole.table(), &options).await.unwrap()).await, lines(frame(&snapshots)).await);

            // A frame cannot show an empty snapshot, so both timelines get those by their timestamps.
            for snapshot in &snapshots {
                let (rows, dated) = (frame(std::slice::from_ref(snapshot)).drop_columns(&["\"TIMESTAMP\""]).unwrap(), at(snapshot.0));
                timeline::add_to_timeline(rows.clone(), &stepwise.table(), &dated).await.unwrap();
                if snapshot.1.is_empty() {
                    timeline::add_to_timeline(rows, &whole.table(), &dated).await.unwrap();
                }
            }
            let mut stamps: Vec<_> = snapshots.iter().map(|(at, _)| *at).collect();
            stamps.sort_unstable();
            assert_eq!(timeline::get_timestamp_data(&stepwise.table()).await.unwrap(), stamps.into_iter().map(Timestamp::from).collect::<Vec<_>>());
            assert_eq!(lines(timeline::create_snapshots(&stepwise.table(), &options).await.unwrap()).await, lines(frame(&snapshots)).await);
            let stored = async |project: &Project| lines(timeline::query_timeline(&project.table(), &[], &options).await.unwrap()).await;
            assert_eq!(stored(&stepwise).await, stored(&whole).await);
            stepwise.run(&["verify"]).ok();
        });
    });
}
rounds!(every_copy_comes_back_and_the_order_of_adding_does_not_matter, quick = 2, long = 12);

#[tokio::test]
async fn the_list_of_timestamps_can_be_read_extended_and_set() {
    let (project, options) = (Project::empty(), TransformOptions::new());
    let (table, rows) =
        (project.table(), frame(&[(3, vec![(Some("a"), None)]), (1, vec![(Some("a"), None), (None, None)])]));
    assert_eq!(lines(timeline::create_initial_timestamp_df(rows.clone(), &options).await.unwrap()).await, ["1", "3"]);
    let mut by_day = TransformOptions::new();
    by_day.timestamp_column = Some("day".into());
    let missing = timeline::create_timeline(rows.clone(), &table, &by_day).await.unwrap_err();
    assert_eq!(missing.kind(), pipetree::ErrorKind::Schema);
    timeline::create_timeline(rows, &table, &options).await.unwrap();
    timeline::append_timestamp_data(&table, 4.into()).await.unwrap();
    assert_eq!(lines(timeline::get_timestamp_df(&table).await.unwrap()).await, ["1", "3", "4"]);
    assert_eq!(lines(timeline::query_timeline(&table, &[("text", "a")], &at(9)).await.unwrap()).await, [""; 0]);
    timeline::set_timestamp_data(&table, &[1.into(), 3.into()]).await.unwrap();
    assert_eq!(
        lines(timeline::query_timeline(&table, &[("text", "a")], &at(9)).await.unwrap()).await,
        ["a | NULL | 3"]
    );
    assert!(timeline::set_timestamp_data(&table, &[1.into()]).await.is_err());
}
