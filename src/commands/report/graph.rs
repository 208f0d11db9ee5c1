//! Lays the tables out for the report: one column for each depth, parents on the left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use crate::config::{TableConfig, TableName};

const NODE_WIDTH: usize = 212;
const ROW_HEIGHT: usize = 36;
const LABEL_LENGTH: usize = 24;

#[derive(Serialize)]
pub struct Graph {
    width: usize,
    height: usize,
    node_width: usize,
    /// In the order of the tables.
    nodes: Vec<GraphNode>,
    edges: Vec<String>,
}

#[derive(Serialize)]
struct GraphNode {
    x: usize,
    y: usize,
    name: String,
    label: String,
}

/// The tables that have a parent or a dependent. `tables` has parents before their dependents.
pub fn of_all(tables: &[Arc<TableConfig>]) -> Graph {
    let parents: HashSet<_> = tables.iter().flat_map(|table| &table.parents).collect();
    let mut linked = tables.to_vec();
    linked.retain(|table| !table.parents.is_empty() || parents.contains(&table.name));
    lay_out(&linked)
}

/// One table with its ancestors and its dependents. It has no nodes if there are none of those.
pub fn around(tables: &[Arc<TableConfig>], picked: &TableName) -> Graph {
    let mut ancestors = HashSet::from([picked]);
    for table in tables.iter().rev() {
        if ancestors.contains(&table.name) {
            ancestors.extend(&table.parents);
        }
    }
    let mut dependents = HashSet::from([picked]);
    for table in tables {
        if table.parents.iter().any(|parent| dependents.contains(parent)) {
            dependents.insert(&table.name);
        }
    }
    let mut related = tables.to_vec();
    related.retain(|table| ancestors.contains(&table.name) || dependents.contains(&table.name));
    lay_out(if related.len() > 1 { &related } else { &[] })
}

fn lay_out(tables: &[Arc<TableConfig>]) -> Graph {
    let place: HashMap<_, _> = tables.iter().map(|table| &table.name).zip(0..).collect();
    let mut cells = Vec::<(usize, usize)>::new();
    let mut next_rows = Vec::<usize>::new();
    let mut edges = Vec::new();
    // The edges of a large graph span many rows, and can be told apart only in a wide gap.
    let column_gap = (tables.len() * 4).clamp(56, 200);
    let corner = |(column, row): (usize, usize)| (4 + column * (NODE_WIDTH + column_gap), 4 + row * ROW_HEIGHT);
    for table in tables {
        let parents: Vec<(usize, usize)> =
            table.parents.iter().filter_map(|parent| place.get(parent)).map(|&at: &usize| cells[at]).collect();
        let column = parents.iter().map(|(column, _)| column + 1).max().unwrap_or(0);
        next_rows.resize(next_rows.len().max(column + 1), 0);
        // Level with its first parent where there is room, so that edges stay short in a long graph.
        let row = next_rows[column].max(parents.iter().map(|(_, row)| *row).min().unwrap_or(0));
        next_rows[column] = row + 1;
        cells.push((column, row));
        edges.extend(parents.into_iter().map(|parent| {
            let ((x1, y1), (x2, y2)) = (corner(parent), corner((column, row)));
            let x1 = x1 + NODE_WIDTH;
            let y1 = y1 + 14;
            let y2 = y2 + 14;
            let middle = x2 - column_gap / 2;
            // It bends only in the last gap, so that it does not seem to end at a table on the way.
            format!("M{x1} {y1}H{}C{middle} {y1} {middle} {y2} {x2} {y2}", x2 - column_gap)
        }));
    }
    let node = |(table, &cell): (&Arc<TableConfig>, &(usize, usize))| {
        let ((x, y), name) = (corner(cell), table.name.to_string());
        let label = if name.chars().count() > LABEL_LENGTH {
            name.chars().take(LABEL_LENGTH - 1).chain(['…']).collect()
        } else {
            name.clone()
        };
        GraphNode { x, y, name, label }
    };
    Graph {
        width: (next_rows.len() * (NODE_WIDTH + column_gap) + 8).saturating_sub(column_gap),
        height: next_rows.iter().max().unwrap_or(&0) * ROW_HEIGHT,
        node_width: NODE_WIDTH,
        nodes: tables.iter().zip(&cells).map(node).collect(),
        edges,
    }
}
