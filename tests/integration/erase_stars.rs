//! A person is erased from a random star schema. Orders have ids of their own, and the person's id is another person's order.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::rounds::rounds;
use crate::support::Project;

/// It is in each of the person's names, and `upper` leaves it as it is.
const PLANTED: &str = "PLANTED";
const KEY_NAMES: [&str; 3] = ["id", "customer_id", "nr"];
const NAME_EXPRESSIONS: [&str; 4] =
    ["c.name", "upper(c.name)", "'Dear ' || c.name", "CASE WHEN c.city <> '' THEN c.name ELSE 'nobody' END"];
const SNAPSHOT: &str = "merge: { snapshot: true, snapshot_max_missing_ratio: 1 }";

/// Where a fact takes the person's key from.
#[derive(Debug, Clone, Copy, PartialEq)]
enum KeyFrom {
    Dimension,
    Order,
    SurrogateKey,
    Nowhere,
}

#[derive(Debug, Clone)]
enum Shape {
    Dimension {
        strategy: &'static str,
        key: &'static str,
    },
    Fact {
        strategy: &'static str,
        key: KeyFrom,
        join: &'static str,
    },
    TotalOfPerson,
    TotalOfCity,
    TotalOfName,
    NamesOfCity,
    /// The orders alone, which must not be touched.
    Orders,
}

#[derive(Debug, Clone)]
struct Dependent {
    shape: Shape,
    /// One of the dimensions before it, or the customers.
    parent: Index,
    name: &'static str,
}

fn dependent() -> impl Strategy<Value = Dependent> {
    let keys = [KeyFrom::Dimension, KeyFrom::Order, KeyFrom::SurrogateKey, KeyFrom::Nowhere];
    let shape = prop_oneof![
        4 => (select(&["scd2", "scd1", "replace"][..]), select(&KEY_NAMES[..]))
            .prop_map(|(strategy, key)| Shape::Dimension { strategy, key }),
        6 => (select(&["scd1", "append", "replace", "replace"][..]), select(keys.to_vec()), select(&["JOIN", "LEFT JOIN"][..]))
            .prop_map(|(strategy, key, join)| Shape::Fact { strategy, key, join }),
        4 => select(vec![Shape::TotalOfPerson, Shape::TotalOfCity, Shape::TotalOfName, Shape::NamesOfCity, Shape::Orders]),
    ];
    (shape, any::<Index>(), select(&NAME_EXPRESSIONS[..])).prop_map(|(shape, parent, name)| Dependent {
        shape,
        parent,
        name,
    })
}

/// A table with one present row for each customer, which has `name` and `city`.
struct Customers {
    table: String,
    key: &'static str,
    is_present: &'static str,
    has_surrogate_key: bool,
}

/// What a dependent is in the config.
struct Table {
    keys: String,
    query: String,
    /// It can be seen that an erasure reaches all that it has of the person.
    is_reachable: bool,
}

fn table_of(dependent: &Dependent, parent: &Customers) -> Table {
    let (name, parent_key) = (dependent.name, parent.key);
    let customers = format!("(SELECT * FROM {} WHERE {}) AS c", parent.table, parent.is_present);
    let with_orders = format!("orders AS o JOIN {customers} ON o.customer_id = c.{parent_key}");
    let replace = |query: String| Table { keys: "strategy: replace".into(), query, is_reachable: true };
    match dependent.shape {
        Shape::Dimension { strategy, key } => {
            let query = format!("SELECT c.{parent_key} AS {key}, {name} AS name, c.city FROM {customers}");
            if strategy == "replace" {
                return replace(query);
            }
            let keys = format!("strategy: {strategy}, business_key: [{key}], surrogate_key: sk, {SNAPSHOT}");
            Table { keys, query, is_reachable: true }
        }
        Shape::Fact { strategy, key, join } => {
            let key_column = match key {
                KeyFrom::Dimension => format!(", c.{parent_key} AS buyer"),
                KeyFrom::Order => ", o.customer_id AS buyer".to_owned(),
                KeyFrom::SurrogateKey if parent.has_surrogate_key => ", c.sk AS buyer".to_owned(),
                KeyFrom::SurrogateKey | KeyFrom::Nowhere => String::new(),
            };
            let orders = if strategy == "append" { "new_rows(orders)" } else { "orders" };
            let business_key = if strategy == "scd1" { ", business_key: [id]" } else { "" };
            Table {
                keys: format!("strategy: {strategy}{business_key}"),
                query: format!(
                    "SELECT o.id, o.amount, {name} AS ship_to{key_column} FROM {orders} AS o {join} {customers} ON o.customer_id = c.{parent_key}"
                ),
                is_reachable: strategy == "replace" || !key_column.is_empty(),
            }
        }
        Shape::TotalOfPerson => replace(format!(
            "SELECT c.{parent_key} AS id, max({name}) AS name, sum(o.amount) AS total FROM {with_orders} GROUP BY 1"
        )),
        Shape::TotalOfCity => replace(format!("SELECT c.city, sum(o.amount) AS total FROM {with_orders} GROUP BY 1")),
        Shape::TotalOfName => {
            replace(format!("SELECT {name} AS name, sum(o.amount) AS total FROM {with_orders} GROUP BY 1"))
        }
        Shape::NamesOfCity => replace(format!(
            "SELECT c.city, string_agg({name}, ' ' ORDER BY c.name) AS names FROM {customers} GROUP BY 1"
        )),
        Shape::Orders => Table {
            keys: "strategy: scd1, business_key: [id]".into(),
            query: "SELECT id, amount FROM orders".into(),
            is_reachable: true,
        },
    }
}

/// Loads two days, and tells whether all dependents can be reached. The person is customer 2.
fn load_star(project: &Project, dependents: &[Dependent], has_vectors: bool) -> bool {
    let mut config = format!(
        "defaults: {{ deletion_vectors: {has_vectors} }}
systems: {{ erp: {{ type: csv, path: 'in/{{object}}_{{date}}.csv' }} }}
bronze:
  tables:
    customer: {{ source: {{ system: erp }}, strategy: scd2, business_key: [id], surrogate_key: sk, {SNAPSHOT} }}
    orders: {{ source: {{ system: erp }}, strategy: append }}\n"
    );
    let mut parents =
        vec![Customers { table: "customer".into(), key: "id", is_present: "_is_current", has_surrogate_key: true }];
    let mut is_reachable = true;
    for (number, dependent) in dependents.iter().enumerate() {
        let (name, table) = (format!("d{number}"), table_of(dependent, dependent.parent.get(&parents)));
        writeln!(config, "    {name}: {{ logic: {name}.sql, {} }}", table.keys).unwrap();
        project.write(&format!("{name}.sql"), table.query);
        is_reachable &= table.is_reachable;
        if let Shape::Dimension { strategy, key } = dependent.shape {
            let is_present = match strategy {
                "scd2" => "_is_current",
                "scd1" => "NOT _is_deleted",
                _ => "TRUE",
            };
            parents.push(Customers { table: name, key, is_present, has_surrogate_key: strategy != "replace" });
        }
    }
    project.write("pipeline.yaml", config);
    project.write("in/customer_2025-03-01.csv", "id,name,city\n1,Ann,Rome\n2,A PLANTED,Rome\n3,Cy,Oslo\n4,Di,Oslo\n");
    project.write("in/customer_2025-03-02.csv", "id,name,city\n1,Ann,Oslo\n2,Z PLANTED,Rome\n3,Cy,Rome\n4,Di,Oslo\n");
    project.write("in/orders_2025-03-01.csv", "id,customer_id,amount\n1,2,10\n2,1,20\n3,3,30\n");
    project.write("in/orders_2025-03-02.csv", "id,customer_id,amount\n4,2,40\n5,4,50\n6,1,60\n");
    project.apply(&[]).ok();
    is_reachable
}

/// A table that is built again has new stamps.
fn rows_of(project: &Project, table: &str) -> Vec<String> {
    let rows = project.run(&["query", &format!("SELECT * FROM {table}"), "--format", "json"]).ok().json();
    let mut lines = Vec::new();
    for row in rows.as_array().unwrap() {
        let mut row = row.as_object().unwrap().clone();
        row.retain(|column, _| !["_inserted_at", "_updated_at", "_execution_id"].contains(&column.as_str()));
        lines.push(serde_json::to_string(&row).unwrap());
    }
    lines
}

fn the_person_is_gone_and_all_others_are_unchanged_or_nothing_has_changed(config: ProptestConfig) {
    proptest!(config, |(dependents in prop::collection::vec(dependent(), 2..6), has_vectors: bool, erases_column: bool)| {
        let project = Project::empty();
        let is_reachable = load_star(&project, &dependents, has_vectors);
        let mut tables = vec!["customer".to_owned(), "orders".to_owned()];
        tables.extend((0..dependents.len()).map(|number| format!("d{number}")));
        let before: Vec<_> = tables.iter().map(|table| rows_of(&project, table)).collect();
        let files = project.files("warehouse");

        let columns: &[&str] = if erases_column { &["--columns", "name"] } else { &[] };
        let done = project.run(&[&["erase", "customer", "--key", "id=2", "--with-dependents"], columns].concat());
        if !is_reachable {
            done.fails(&["nothing is erased", "--via", "--except"]);
            prop_assert_eq!(project.files("warehouse"), files);
            return Ok(());
        }
        done.ok();
        project.has_no_trace_of(PLANTED);
        for (table, before) in tables.iter().zip(before) {
            let after = rows_of(&project, table);
            for row in before.iter().filter(|row| !row.contains(PLANTED)) {
                prop_assert!(after.contains(row), "{table} has lost {row}, and has {after:?}");
            }
            prop_assert!(after.len() <= before.len(), "{table} has gained rows: {after:?}");
        }

        // The files still have the person.
        project.apply(&["--redo-from", "2025-03-01"]).ok();
        project.has_no_trace_of(PLANTED);
        project.run(&["verify"]).ok();
    });
}
rounds!(the_person_is_gone_and_all_others_are_unchanged_or_nothing_has_changed, quick = 2, long = 16);
