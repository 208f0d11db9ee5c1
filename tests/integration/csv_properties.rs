//! Random tables in random dialects read back equal, and random bytes cause no panic.

use chrono::NaiveDate;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::rounds::rounds;
use crate::support::Project;

#[derive(Debug, Clone)]
struct Dialect {
    delimiter: char,
    line_end: &'static str,
    last_line_end: bool,
    quote_all: bool,
    padded: bool,
    decimal_comma: bool,
    date_format: &'static str,
    utf16: bool,
}

type Row = (Option<String>, Option<i64>, Option<i32>, Option<NaiveDate>, Option<bool>);

fn dialect() -> impl Strategy<Value = Dialect> {
    let choose = |options: &[&'static str]| prop::sample::select(options.to_vec());
    let dates = choose(&["%Y-%m-%d", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y"]);
    (
        prop::sample::select(vec![',', ';', '\t', '|']),
        choose(&["\n", "\r\n", "\r"]),
        dates,
        any::<[bool; 4]>(),
        prop::bool::weighted(0.2),
    )
        .prop_map(|(delimiter, line_end, date_format, flags, padded)| Dialect {
            delimiter,
            line_end,
            last_line_end: flags[0],
            quote_all: flags[1],
            padded,
            decimal_comma: flags[2] && delimiter != ',',
            date_format,
            utf16: flags[3],
        })
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let day = (0..3_000_000).prop_map(|days| NaiveDate::from_num_days_from_ce_opt(400_000 + days).unwrap());
    let text = "[a-c1 ,;|\t\"'\r\n\\\\äß語\u{feff}]{1,16}";
    let row = (
        prop::option::of(text),
        any::<Option<i64>>(),
        any::<Option<i32>>(),
        prop::option::of(day),
        any::<Option<bool>>(),
    );
    // The first row settles each column's type, the decimal mark and the day order.
    let first = (Some("text".to_owned()), Some(1), Some(125), NaiveDate::from_ymd_opt(2026, 1, 31), Some(true));
    prop::collection::vec(row, 0..12).prop_map(move |rows| [vec![first.clone()], rows].concat())
}

fn write(rows: &[Row], dialect: &Dialect) -> Vec<u8> {
    let field = |text: String| {
        let needs_quotes = dialect.quote_all || text.contains([dialect.delimiter, '"', '\r', '\n']);
        if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    let line = |fields: [Option<String>; 6]| {
        fields.map(|text| field(text.unwrap_or_default())).join(&format!(
            "{}{}",
            dialect.delimiter,
            if dialect.padded { " " } else { "" }
        ))
    };
    let cents = |cents: i32| {
        format!("{:.2}", f64::from(cents) / 100.0).replace('.', if dialect.decimal_comma { "," } else { "." })
    };
    let mut lines = vec![line(["id", "text", "whole", "price", "day", "flag"].map(|name| Some(name.into())))];
    lines.extend(rows.iter().enumerate().map(|(id, (text, whole, price, day, flag))| {
        line([
            Some(id.to_string()),
            text.clone(),
            whole.map(|n| n.to_string()),
            price.map(cents),
            day.map(|d| d.format(dialect.date_format).to_string()),
            flag.map(|f| f.to_string()),
        ])
    }));
    let text = lines.join(dialect.line_end) + if dialect.last_line_end { dialect.line_end } else { "" };
    if dialect.utf16 {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else {
        text.into_bytes()
    }
}

fn a_table_reads_back_equal_from_any_dialect(config: ProptestConfig) {
    proptest!(config, |(rows in rows(), dialect in dialect())| {
        let table = Project::new("strategy: replace");
        table.load(write(&rows, &dialect)).ok();
        let row = |(text, whole, price, day, flag): &Row| {
            json!({"text": text, "whole": whole, "price": price.map(|cents| f64::from(cents) / 100.0), "day": day, "flag": flag})
        };
        let read = table.run(&["query", "SELECT text, whole, price, day, flag FROM t ORDER BY id", "--format", "json"]).ok().json();
        prop_assert_eq!(read, rows.iter().map(row).collect::<Value>());
    });
}
rounds!(a_table_reads_back_equal_from_any_dialect, quick = 6, long = 40);

fn junk() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "id",
        ",",
        ";",
        "\n",
        "\r",
        "\"",
        " ",
        "1",
        "1,5",
        "-",
        "e9",
        ".",
        "01/02/2026",
        "T",
        ":",
        "sep=",
        "{",
        "}",
        "[",
        "]",
        "é",
        "NA",
        "\0",
        "\u{feff}",
    ];
    let piece = prop_oneof![9 => prop::sample::select(pieces.to_vec()).prop_map(|text| text.as_bytes().to_vec()), 1 => any::<[u8; 1]>().prop_map(Vec::from)];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

fn random_bytes_give_a_plan_or_an_error_that_names_the_file(config: ProptestConfig) {
    proptest!(config, |(bytes in junk(), kind in 0..8_usize)| {
        let parquet = crate::support::files::parquet(vec![crate::support::files::ids(50)]);
        let at = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % parquet.len();
        let (format, bytes) = match kind {
            0 => ("json", bytes),
            1 => ("parquet", [&parquet[..at], &bytes[..bytes.len().min(4)], &parquet[(at + 4).min(parquet.len())..]].concat()),
            2..5 => ("csv", [b"id,v\n1,", &bytes[..]].concat()),
            _ => ("csv", bytes),
        };
        let project = Project::with_system(&format!("type: {format}, path: in.dat"), "strategy: append");
        project.write("in.dat", bytes);
        let plans = tokio::runtime::Runtime::new().unwrap().block_on(project.pipeline().plan(&pipetree::PlanOptions::default())).unwrap();
        prop_assert_eq!(plans.tables.len() + plans.failures.len(), 1);
        for (_, error) in plans.failures {
            prop_assert!(error.message().contains("in.dat") && error.help().is_some(), "{error}");
        }
    });
}
rounds!(random_bytes_give_a_plan_or_an_error_that_names_the_file, quick = 40, long = 150);
