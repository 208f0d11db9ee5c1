//! The geometry of the report's two charts: changed keys, and the missing share against its limit. Both are on a time axis.

use serde::Serialize;

use crate::clock::Time;
use crate::model::{Operation, TableRun};

const LEFT: f64 = 56.0;
const WIDTH: f64 = 420.0;
const TOP: f64 = 16.0;
const HEIGHT: f64 = 110.0;

#[derive(Serialize)]
pub struct Charts {
    /// The count at the top of the first chart.
    most: i64,
    /// The share at the top of the second, in percent.
    most_missing: f64,
    /// A first load is taller than the chart, so that the daily changes can be seen.
    is_cut: bool,
    has_guard: bool,
    first: String,
    last: String,
    runs: Vec<RunBars>,
}

#[derive(Serialize)]
struct RunBars {
    x: f64,
    width: f64,
    slot: (f64, f64),
    summary: String,
    failed: bool,
    is_cut: bool,
    /// Each with its class, top and height.
    bars: Vec<(&'static str, f64, f64)>,
    missing: Option<(f64, f64)>,
    limit: Option<f64>,
}

fn round(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

pub fn show(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M").to_string().replace(" 00:00", "")
}

/// The left edge of each run's slot, and the width of all. Runs of one time, as after a redo, stand side by side.
fn slots(runs: &[&TableRun]) -> (Vec<f64>, f64) {
    let seconds: Vec<_> = runs.iter().map(|run| (run.time() - runs[0].time()).as_seconds_f64()).collect();
    let span = seconds.last().copied().unwrap_or(0.0).max(f64::MIN_POSITIVE);
    let width = (WIDTH / runs.len() as f64 * 0.8).min(28.0);
    let mut edges: Vec<_> = seconds.iter().map(|time| time / span * (WIDTH - width)).collect();
    for at in 1..edges.len() {
        edges[at] = edges[at].max(edges[at - 1] + width);
    }
    let mut limit = WIDTH;
    for edge in edges.iter_mut().rev() {
        *edge = edge.min(limit - width);
        limit = *edge;
    }
    (edges.into_iter().map(|edge| LEFT + edge).collect(), width)
}

/// `runs` are oldest first.
pub fn charts(runs: &[&TableRun]) -> Option<Charts> {
    // A restore or an erasure stands for no date.
    let mut runs: Vec<_> = runs.iter().copied().filter(|run| run.has_met_an_extract()).collect();
    runs.sort_by_key(|run| run.time());
    let total = |run: &&TableRun| run.counts.inserted + run.counts.updated + run.counts.deleted;
    let is_load =
        |run: &&&TableRun| run.table_version == Some(0) || run.is(Operation::Init) || run.is(Operation::Import);
    let daily = runs.iter().filter(|run| !is_load(run)).map(total).max().unwrap_or(0);
    let all = runs.iter().map(total).max()?;
    let most = if daily > 0 && all > 3 * daily { daily } else { all.max(1) };
    let shares = runs.iter().flat_map(|run| [run.missing_ratio, run.missing_limit]).flatten();
    let top_share = ((shares.fold(0.0, f64::max) * 11.0).ceil() / 10.0).clamp(0.1, 1.0);
    let (edges, step) = slots(&runs);
    let column = |(at, run): (usize, &&TableRun)| {
        let counts = run.counts;
        let mut floor = TOP + HEIGHT;
        let mut bars = Vec::new();
        for (class, count) in [("inserted", counts.inserted), ("updated", counts.updated), ("deleted", counts.deleted)]
        {
            let height = (count as f64 / most as f64 * HEIGHT).max(1.5).min(floor - TOP);
            if count > 0 {
                floor -= height;
                bars.push((class, round(floor), round(height)));
            }
        }
        let level = |share: f64| round(TOP + HEIGHT * (1.0 - share / top_share));
        let missing = run.missing_ratio.map(|share| format!(", {:.2}% missing", share * 100.0)).unwrap_or_default();
        RunBars {
            x: round(edges[at] + step * 0.1),
            width: round(step * 0.8),
            slot: (round(edges[at]), round(step)),
            summary: format!(
                "{}, {}: {} inserted, {} updated, {} deleted{missing}",
                show(run.time()),
                run.status.name(),
                counts.inserted,
                counts.updated,
                counts.deleted
            ),
            failed: run.status.is_failure() && !run.has_loaded(),
            is_cut: total(run) > most,
            bars,
            missing: run
                .missing_ratio
                .map(|share| (level(share).min(TOP + HEIGHT - 1.0), round(TOP + HEIGHT - level(share)).max(1.0))),
            limit: run.missing_limit.map(level),
        }
    };
    Some(Charts {
        most,
        most_missing: (top_share * 100.0).round(),
        is_cut: all > most,
        has_guard: runs.iter().any(|run| run.missing_ratio.is_some()),
        first: show(runs.first()?.time()),
        last: show(runs.last()?.time()),
        runs: runs.iter().enumerate().map(column).collect(),
    })
}
