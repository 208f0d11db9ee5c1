//! Any bytes are split into the same fields as `csv-core` splits them into.

use csv_core::{ReadFieldResult, ReaderBuilder};
use proptest::prelude::*;

use crate::config::Separator;
use crate::source::csv::{quotes, records};
use crate::testing::seeded;

/// Without the lines that have no value, which are dropped.
fn reference(input: &[u8], quote: Option<u8>) -> Vec<Vec<Vec<u8>>> {
    let mut reader = ReaderBuilder::new().quoting(quote.is_some()).build();
    let (mut rows, mut row, mut field, mut output) = (Vec::new(), Vec::new(), Vec::new(), vec![0; input.len() + 1]);
    let (mut start, mut read) = (0, 0);
    loop {
        let (outcome, took, wrote) = reader.read_field(&input[read..], &mut output);
        read += took;
        field.extend_from_slice(&output[..wrote]);
        let ReadFieldResult::Field { record_end } = outcome else {
            if outcome == ReadFieldResult::End {
                return rows;
            }
            continue;
        };
        row.push(std::mem::take(&mut field));
        if record_end {
            let is_filler = input[start..read].iter().all(|byte| b", \r\n".contains(byte));
            let row = std::mem::take(&mut row);
            rows.extend((!is_filler || (row.len() > 1 && !row.concat().is_empty())).then_some(row));
            start = read;
        }
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn fields_are_those_of_csv_core(
        pieces in prop::collection::vec("[,,\"\"\r\n aä語]|,\"|\",|x{50,140}", 0..40),
        quote in prop::option::weighted(0.9, Just(b'"')),
    ) {
        let (input, mut records) = (pieces.concat().into_bytes(), records::Records::default());
        let syntax = quotes::Syntax { delimiter: Separator::of_sign(b','), quote, escape: None, padded: false };
        records.parse("what,an\nearlier,chunk\nleft\n".repeat(9).as_bytes(), syntax, usize::MAX);
        records.parse(&input, syntax, usize::MAX);
        prop_assert_eq!(rows_of(&records), reference(&input, quote));
        prop_assert!(std::str::from_utf8(records.text()).is_ok());

        // An escape that never comes changes nothing but the way that the input is split.
        let bytewise = quotes::Syntax { escape: Some(b'^'), ..syntax };
        records.parse(&input, bytewise, usize::MAX);
        prop_assert_eq!(rows_of(&records), reference(&input, quote));
        let [fast, slow] = [syntax, bytewise].map(|syntax| format!("{:?}", quotes::Quotes::scan(&input, syntax)));
        prop_assert_eq!(fast, slow);
    }
}

fn rows_of(records: &records::Records) -> Vec<Vec<Vec<u8>>> {
    (0..records.len()).map(|row| records.fields(row).map(<[u8]>::to_vec).collect()).collect()
}
