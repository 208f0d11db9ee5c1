//! CSV as people save it: the clean file's rows, or an error that names the cause.

use crate::support::files::{gzip, keys};
use crate::support::{Project, SCD1, SCD2, SNAPSHOT, golden};

const CLEAN: &str = "id,name,price,day,at,ok\n1,Größe,1234.5,2026-01-31,2026-01-31 18:05:00,true\n2,\"a, b; c\",3.25,2026-02-01,,false\n3,,,,2026-02-01 00:00:00,\n";
const ROWS: [&str; 3] = [
    "1 | Größe | 1234.5 | 2026-01-31 | 2026-01-31T18:05:00 | true",
    "2 | a, b; c | 3.25 | 2026-02-01 | NULL | false",
    "3 | NULL | NULL | NULL | 2026-02-01T00:00:00 | NULL",
];

fn separated(by: &str) -> String {
    CLEAN.replace("a, b", "\0").replace(',', by).replace('\0', "a, b")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn variants() -> Vec<Vec<u8>> {
    let dates = |first: &str, second: &str| CLEAN.replace("2026-01-31", first).replace("2026-02-01", second);
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r").trim_end().to_owned(),
        separated("\t"),
        separated("|").replace('\n', "|\n"),
        separated(", "),
        separated(", ").replace(", \"", ",\""),
        format!("sep=;\n{}", separated(";").replace("1234.5", "1.234,5").replace("3.25", "3,25")),
        format!("Stock list\nMade on Monday,,,,,\n\n{}\n,,,,,\n", CLEAN.replace("id,name", " ID ,\"NAME\"")),
        CLEAN
            .replace("1234.5", "\"1,234.50\"")
            .replace("3.25", " 325e-2 ")
            .replace("true", "TRUE")
            .replace("3,,,,", "3,,N/A,NULL,"),
        dates("31.01.2026", "1.2.2026"),
        dates("1/31/2026", "2/1/2026").replace("18:05:00", "6:05 PM"),
        dates("31 Jan 2026", "01-FEB-2026"),
        dates("2026/01/31", "2026/02/01"),
    ];
    let packed = [
        utf16(&separated("\t"), u16::to_le_bytes),
        utf16(CLEAN, u16::to_be_bytes),
        gzip(CLEAN),
        zstd::encode_all(CLEAN.as_bytes(), 1).unwrap(),
    ];
    texts.into_iter().map(String::into_bytes).chain(packed).collect()
}

#[test]
#[ignore = "slow"]
fn every_variant_is_the_clean_file_as_a_first_load() {
    for variant in variants() {
        let table = Project::new(SNAPSHOT);
        table.load(&variant).ok();
        assert_eq!(table.rows("id, name, price, day, at, ok"), ROWS, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn no_variant_makes_a_version_after_the_clean_file() {
    let table = Project::new(SNAPSHOT);
    table.load(CLEAN).ok();
    table.unchanged_by(|| variants().iter().for_each(|variant| drop(table.load(variant).counts(&[("unchanged", 3)]))));
}

#[test]
fn settings_override_the_guesses() {
    let settings = "delimiter: \"~\", quote: \"'\", encoding: latin1, skip_rows: 1, null_values: [\"-\", \"0\"], decimal: \",\", thousands: \".\", \
                    date_format: yyyyMMdd, timestamp_format: \"%d/%m/%y %Hh%M\", allow_short_rows: true";
    let table = Project::with_system(
        &format!("type: csv, path: in.csv, {settings}"),
        &format!("{SCD1}, columns: {{ n: int, flag: boolean, cash: \"decimal(6,2)\" }}"),
    );
    table
        .load(b"a~b\nid~name~x~day~at~n~flag~cash\n1~'\xe9~\"'~1.234~20260131~01/02/26 07h30~042~yes~1,5\n2~-~0\n")
        .ok();
    assert_eq!(
        table.rows("id, name, x, day, at, n, flag, cash"),
        [
            "1 | é~\" | 1234 | 2026-01-31 | 2026-02-01T07:30:00 | 42 | true | 1.5",
            "2 | NULL | NULL | NULL | NULL | NULL | NULL | NULL"
        ]
    );
    table.load(b"\nid~cash\n1~1,234\n").fails(&["`1,234` does not fit the column's type, decimal(6,2)"]);
}

#[test]
fn a_malformed_delivery_is_refused_with_its_place_and_the_setting_that_helps() {
    let table = Project::new(SCD2);
    table.load("id,name,qty\n1,a,1\n").ok();
    let cut_off = gzip(&keys(1..999, |id| id.to_string()));
    let deliveries: [&[u8]; 13] = [
        b"",
        b"\n\n",
        b"id,name,qty\n1,\"two\nlines\",1\n2,b",
        b"id,name,qty\n1,a,1\n2,b,c,3\n",
        b"id,name,qty\n1,a,1\n2,\"b,2\n3,c,3\n",
        b"id,name,qty\n1,\"5\" nail\",1\n",
        b"id,name,qty\n1,Gr\xf6\xdfe,1\n",
        b"i\0d\0,\0n\0\n\0",
        b"PK\x03\x04",
        b"id,name,NAME\n1,a,b\n",
        b"key,name,qty\n1,a,1\n",
        b"id,name,qty\n1,a,1\n2,b,\x1b[31m042\n",
        &cut_off[..cut_off.len() / 2],
    ];
    let messages = table.unchanged_by(|| deliveries.map(|bytes| table.load(bytes).fails(&["in.csv"]).stderr));
    std::fs::remove_file(table.path("in.csv")).unwrap();
    golden("messages_csv", &(messages.join("\n") + "\n" + &table.apply(&[]).fails(&[]).stderr));
    assert_eq!(table.query("SELECT count(*) FROM _meta.pipeline_run_log WHERE status = 'failed'"), ["14"]);
}

#[test]
fn a_title_is_skipped_only_where_known_names_show_the_header() {
    let keyless = Project::new("strategy: append");
    keyless.load("Report\n\nshop;n\na;1\nb;2\n").fails(&["`skip_rows: 2`"]);
    keyless.load("note\n\"x, y\"\n z \n").ok();
    assert_eq!(keyless.rows("note"), [" z ", "x, y"]);
}

#[test]
fn the_files_of_a_folder_or_glob_are_matched_by_their_own_headers() {
    let table = Project::with_system("type: csv, path: \"parts [1]\"", SCD1);
    table.write("parts [1]/b.CSV.gz", gzip("QTY;ID\n2,5;2\n"));
    table.write("parts [1]/a.csv", "id,Qty\n1,9\n");
    table.write("parts [1]/_SUCCESS", "");
    table.write("parts [1]/read me.md", "x");
    table.apply(&[]).says(&["1 file(s) of another kind", "read me.md"]);
    assert_eq!(
        (table.types(), table.rows("id, qty")),
        ("id (bigint), Qty (double)".into(), vec!["1 | 9.0".into(), "2 | 2.5".into()])
    );

    table.configure("type: csv, path: \"in/**/{object}_*.csv\"", SCD1);
    table.write("in/t_20250101.CSV", "id,qty\n3,1\n");
    table.write("in/deep/t_20250102.csv", "id\n3\n");
    table.apply(&[]).fails(&["in/t_20250101.CSV", "also has Qty"]);
    table.configure("type: csv, path: \"in/t_*.csv\"", SCD1);
    table.write("in/t_20250102.CSV", "id,qty\n3,2\n");
    table.apply(&[]).fails(&["in/t_{date}.CSV"]);
}

/// Several chunks long, with the oddity on the last line.
fn long(last_line: &[u8]) -> Vec<u8> {
    [
        keys(1..=30_000, |id| {
            format!("{id},\"a row that spans\ntwo lines and is long enough to fill a few chunks of the file\"")
        })
        .replacen("id,v", "id,n,text", 1)
        .as_bytes(),
        last_line,
    ]
    .concat()
}

#[test]
#[ignore = "slow"]
fn an_oddity_late_in_a_file_is_handled_like_an_early_one() {
    let table = Project::new("strategy: replace");
    for (line, kind) in [
        ("0,7,x", "bigint"),
        ("0,007,x", "string"),
        ("0,0.5,x", "double"),
        ("0,0.1234567890123456789,x", "decimal(38,19)"),
    ] {
        table.write("in.csv", long(line.as_bytes()));
        assert_eq!(table.types(), format!("id (bigint), n ({kind}), text (string)"));
    }
    table.apply(&[]).ok();
    assert_eq!(
        table.rows("count(*), count(DISTINCT text), CAST(sum(n) AS VARCHAR)"),
        ["30001 | 2 | 450015000.1234567890123456789"]
    );
    table.load(long(b"0,1,\xff")).fails(&["line 60002, column text", "encoding"]);
    table.load(long(b"0,1")).fails(&["line 60002", "allow_short_rows"]);
}

#[test]
#[ignore = "slow"]
fn the_limits_are_refused() {
    let table = Project::new(SCD1);
    table.load((0..2001).map(|n| format!("c{n}")).collect::<Vec<_>>().join(",")).fails(&["2,000 columns"]);
    table.load([&b"id,v\n1,\""[..], &vec![b'x'; 65 << 20]].concat()).fails(&["line 2, column v"]);
    table.load([&b"id,v\n1,"[..], &vec![b'x'; 65 << 20], b"\n"].concat()).fails(&["64 MiB"]);
}

#[test]
fn every_column_of_a_wide_table_is_compared() {
    let (table, width) = (Project::new(SNAPSHOT), 160);
    let row = |id: usize, changed: usize| {
        format!("{id},{}\n", (0..width).map(|n| if n == changed { "1" } else { "0" }).collect::<Vec<_>>().join(","))
    };
    let header = format!("id,{}\n", (0..width).map(|n| format!("c{n}")).collect::<Vec<_>>().join(","));
    table.load(header.clone() + &(0..=width).map(|id| row(id, width)).collect::<String>()).ok();
    table
        .load(header + &(0..=width).map(|id| row(id, id)).collect::<String>())
        .counts(&[("updated", 160), ("unchanged", 1)]);
}
