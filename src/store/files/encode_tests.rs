//! The encoder's shortcut gives the rows and the statistics that the `parquet` crate gives without it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, StringViewArray};
use arrow::datatypes::Int32Type;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::ParquetMetaData;
use proptest::prelude::*;

use super::constants::Constants;
use super::encode::{Encoder, writer_options};
use crate::model::thresholds;
use crate::testing::seeded;

/// For each leaf column, its bounds, whether they are exact, and its number of NULLs.
fn statistics(footer: &ParquetMetaData) -> Vec<String> {
    let each = footer.row_group(0).columns().iter().map(|column| column.statistics().unwrap());
    each.map(|of| {
        let bounds = [(of.min_bytes_opt(), of.min_is_exact()), (of.max_bytes_opt(), of.max_is_exact())];
        format!("{:?} {:?}", bounds.map(|(bound, is_exact)| bound.zip(Some(is_exact))), of.null_count_opt())
    })
    .collect()
}

fn read(file: Bytes) -> (RecordBatch, Vec<String>) {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let statistics = statistics(reader.metadata());
    (reader.with_batch_size(thresholds().file_rows).build().unwrap().next().unwrap().unwrap(), statistics)
}

/// Writes one file both ways, in batches of `step` rows.
#[track_caller]
fn agree(columns: Vec<ArrayRef>, step: usize, constants: &mut Constants) {
    let named = columns.into_iter().enumerate().map(|(at, values)| (format!("c{at}"), values, true));
    let rows = RecordBatch::try_from_iter_with_nullable(named).unwrap();
    let mut encoder = Encoder::new(rows.schema_ref()).unwrap();
    for start in (0..rows.num_rows()).step_by(step) {
        let batch = rows.slice(start, step.min(rows.num_rows() - start));
        assert_eq!(encoder.add(&batch).unwrap(), batch.num_rows());
    }
    assert_eq!(encoder.is_full(), rows.num_rows() == thresholds().file_rows);
    let (bytes, footer) = encoder.finish(constants).unwrap();

    let options = writer_options(rows.schema_ref());
    let mut plain = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    plain.write(&rows).unwrap();
    let (ours, theirs) = (read(bytes.into()), read(plain.into_inner().unwrap().into()));
    assert!(ours.0 == theirs.0, "the rows differ");
    assert_eq!(ours.1, theirs.1);
    assert_eq!(statistics(&footer), theirs.1);
}

#[test]
fn a_constant_column_is_taken_from_an_earlier_file_only_if_it_is_the_same() {
    let mut constants = Constants::default();
    let full = thresholds().file_rows;
    for (file, rows) in [full, full, full - 1].into_iter().enumerate() {
        let is_last = |row: usize| file == 1 && row == rows - 1;
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringViewArray::from(vec!["the same in every file"; rows])),
            Arc::new(Int64Array::from(vec![file as i64; rows])),
            Arc::new(Float64Array::from(vec![if file == 0 { 0.0 } else { -0.0 }; rows])),
            Arc::new(BooleanArray::from(vec![(file > 0).then_some(false); rows])),
            Arc::new((0..rows).map(|row| is_last(row).then_some(0)).collect::<Int64Array>()),
        ];
        agree(columns, 8192, &mut constants);
    }
}

/// Values that tie in their first twelve bytes, end in a zero byte, or are longer than a stored bound.
const TEXT: &str = "(twelve bytes|twelve byte|語{21}|\u{10FFFF}{17})?[\0aä]{0,2}";

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_runs_of_values_keep_their_rows_and_bounds(
        runs in prop::collection::vec((prop::option::of(TEXT), prop::option::of(0..2), 1..6_usize), 1..8),
        step in 1..9_usize,
    ) {
        let rows = || runs.iter().flat_map(|(text, number, count)| std::iter::repeat_n((text.as_deref(), *number), *count));
        let lists = rows().map(|(_, number)| number.map(|number| [Some(number), None]));
        let columns: Vec<ArrayRef> = vec![
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists)),
            Arc::new(rows().map(|(text, _)| text).collect::<StringViewArray>()),
            Arc::new(rows().map(|(_, number)| number.map(i64::from)).collect::<Int64Array>()),
        ];
        agree(columns, step, &mut Constants::default());
    }
}
