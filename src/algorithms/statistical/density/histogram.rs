//! Equal cells, of which only those that hold rows are kept.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sample::{Axis, Interval, Sample};
use crate::learn::FitCtx;
use crate::math::random::sample;
use crate::math::{grain, row};

const CHOICE_ROWS: usize = 20_000;
const CELLS_SHOWN: usize = 10_000;
pub const MOST_BINS: usize = 1_000_000;

#[derive(Serialize, Deserialize)]
pub struct Histogram {
    grid: Grid,
    /// The key of each cell and its share of the rows, by rising key.
    cells: Vec<(u64, f64)>,
}

#[derive(Serialize, Deserialize)]
struct Grid {
    ranges: Vec<Interval>,
    /// Along each column.
    bins: usize,
}

impl Grid {
    /// It is odd, so that keys which overflow still depend on every column.
    fn radix(&self) -> u64 {
        self.bins as u64 | 1
    }

    /// A value on an edge belongs to the bin above it.
    fn key(&self, point: &[f64]) -> Option<u64> {
        self.ranges.iter().zip(point).try_fold(0_u64, |key, (range, &value)| {
            let bin = ((range.share(value) * self.bins as f64 + 1e-9) as usize).min(self.bins - 1);
            range.holds(value).then(|| key.wrapping_mul(self.radix()).wrapping_add(bin as u64))
        })
    }

    fn cells(&self, sample: &Sample, members: &[usize]) -> Vec<(u64, f64)> {
        let (mut weights, mut all) = (foldhash::HashMap::<u64, f64>::default(), 0.0);
        let keys = members
            .par_iter()
            .with_min_len(grain(8 * self.ranges.len()))
            .map(|&at| self.key(row(&sample.points, at)).unwrap_or_default());
        for (key, &at) in keys.collect::<Vec<_>>().into_iter().zip(members) {
            *weights.entry(key).or_default() += sample.weights.of(at);
            all += sample.weights.of(at);
        }
        let mut cells =
            Vec::from_iter(weights.into_iter().map(|(key, weight)| (key, weight / all)));
        cells.sort_unstable_by_key(|cell| cell.0);
        cells
    }

    fn log_volume(&self) -> f64 {
        self.ranges.iter().map(|range| (range.length() / self.bins as f64).ln()).sum()
    }
}

/// Around Scott's rule (1979), the number with the least cross-validated squared error (Rudemo, 1982).
fn best_bins(all: &Sample, ranges: &[Interval], ctx: &FitCtx) -> usize {
    let members = sample(&mut ctx.random(), all.points.nrows(), CHOICE_ROWS);
    let (rows, power) = (members.len() as f64, 1.0 / (2 + ranges.len()) as f64);
    let scott = ranges.iter().map(|range| range.length()).sum::<f64>() / ranges.len() as f64 / 3.5
        * rows.powf(power);
    let most = all.resolution(0..ranges.len());
    let merit = |bins: usize| {
        let grid = Grid { ranges: ranges.to_vec(), bins };
        let squares: f64 = grid.cells(all, &members).iter().map(|cell| cell.1 * cell.1).sum();
        ((rows + 1.0) * squares - 2.0).max(0.0).ln() - grid.log_volume()
    };
    let mut candidates = Vec::from_iter(
        (-2..=4).map(|step| ((scott * 1.4_f64.powi(step)).round() as usize).clamp(1, most)),
    );
    candidates.dedup();
    let merits = Vec::from_iter(candidates.iter().map(|&bins| merit(bins)));
    let grown = candidates[crate::math::argmax(&merits)] as f64
        * (all.points.nrows() as f64 / rows).powf(power);
    (grown.round() as usize).min(most)
}

impl Histogram {
    pub fn fit(sample: &Sample, bins: Option<usize>, ctx: &FitCtx) -> Self {
        let ranges = sample.closed_ranges();
        let grid = Grid { bins: bins.unwrap_or_else(|| best_bins(sample, &ranges, ctx)), ranges };
        ctx.resolve("bins", grid.bins);
        Self { cells: grid.cells(sample, &Vec::from_iter(0..sample.points.nrows())), grid }
    }

    pub fn log_densities<'a>(&self, points: impl Iterator<Item = &'a [f64]>) -> Vec<f64> {
        let log_volume = self.grid.log_volume();
        let share = |point| {
            Some(
                self.cells[self
                    .cells
                    .binary_search_by_key(&self.grid.key(point)?, |cell| cell.0)
                    .ok()?]
                .1,
            )
        };
        points.map(|point| share(point).unwrap_or(0.0).ln() - log_volume).collect()
    }

    pub fn size(&self) -> usize {
        2 * self.cells.len()
    }

    pub fn describe(&self, axes: &[Axis]) -> Value {
        let Grid { ranges, bins } = &self.grid;
        let (radix, log_factor) =
            (self.grid.radix(), axes.iter().map(|axis| axis.factor.ln()).sum::<f64>());
        let cell = |&(key, share): &(u64, f64)| {
            let edges = axes.iter().zip(ranges).enumerate().map(|(at, (axis, range))| {
                let bin = key / radix.pow((axes.len() - 1 - at) as u32) % radix;
                let edge = |bin: u64| {
                    axis.in_units(range.low + range.length() * bin as f64 / *bins as f64)
                };
                (axis.name.to_owned(), json!([edge(bin), edge(bin + 1)]))
            });
            json!({"edges": Value::from_iter(edges), "share": share, "density": share * (log_factor - self.grid.log_volume()).exp()})
        };
        let is_readable = radix.checked_pow(axes.len() as u32).is_some();
        json!({
            "ranges": Value::from_iter(axes.iter().zip(ranges).map(|(axis, &range)| (axis.name, json!(axis.ends(range))))),
            "cell_count": self.cells.len(),
            "cells": is_readable.then(|| Vec::from_iter(self.cells.iter().take(CELLS_SHOWN).map(cell))),
        })
    }
}
