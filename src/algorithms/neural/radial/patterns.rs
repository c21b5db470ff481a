//! The pattern layer that `grnn` and `pnn` share: a Gaussian unit on each training row, or on each prototype.

use std::f64::consts::LN_2;

use ndarray::{Array2, Axis, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::prototypes::{Competition, Pooled};
use crate::algorithms::widths::{Candidate, Lengths, try_spreads};
use crate::error::Result;
use crate::learn::{
    Answers, Count, Data, Encoder, FitCtx, Footprint, Inputs, Model, Names, Shape, Target, Task,
    Weights,
};
use crate::math::distance::squared;
use crate::math::radial::Layer;
use crate::math::random::sample;
use crate::math::{flat_mut, row, softmax};

const LEFT_OUT_ROWS: usize = 2000;
const UNITS_SHOWN: usize = 1000;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setup {
    /// The distance, after scaling, at which a unit answers 0.5. Default: the one with the least leave-one-out error.
    #[schemars(extend("exclusiveMinimum" = 0))]
    spread: Option<f64>,
    /// About how many units stand for the rows, placed by k-means. Default: a unit for each row.
    #[schemars(range(min = 1))]
    prototypes: Option<usize>,
}

impl Setup {
    pub fn memory(Shape { rows, inputs, .. }: Shape, targets: f64) -> f64 {
        rows * (48.0 * (inputs + targets) + 96.0)
    }
}

/// The layers are quicker to build anew than to store.
#[derive(Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Patterns {
    stored: Memory,
    #[serde(skip)]
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Stored {
    stored: Memory,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    encoder: Encoder,
    task: Task,
    /// The mean and the deviation of each numeric target.
    target_units: Vec<(f64, f64)>,
    spread: f64,
    /// One for each class, or one in all.
    groups: Vec<Group>,
    candidates: Vec<Candidate>,
}

#[derive(Serialize, Deserialize)]
struct Group {
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
    /// For each unit, the weight of its rows and then the weighted sums of their targets.
    #[serde(with = "crate::codec::matrix")]
    totals: Array2<f64>,
    /// What each row counts for.
    weight: f64,
}

/// Training rows that are answered as if each had not been among them.
#[derive(Default)]
struct LeftOut {
    rows: Vec<u32>,
    /// The group and the unit of each.
    owners: Vec<(usize, usize)>,
    /// What each added to its unit's totals.
    shares: Vec<Vec<f64>>,
}

impl From<Stored> for Patterns {
    fn from(Stored { stored }: Stored) -> Self {
        Self { layers: stored.layers(stored.spread), stored }
    }
}

impl Patterns {
    /// Each of `groups` has its rows, and what each counts for.
    pub fn fit(
        setup: Setup,
        data: &Data,
        groups: Vec<(Vec<u32>, f64)>,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let (encoder, mut targets) = (data.encoder(), data.targets());
        let target_units = targets.standardise();
        let mut memory = Memory {
            encoder,
            task: data.task(),
            target_units,
            spread: 1.0,
            groups: Vec::new(),
            candidates: Vec::new(),
        };
        let (mut left_out, kept) = (LeftOut::default(), setup.prototypes.unwrap_or(usize::MAX));
        let unit = data.weight_unit();
        for (group, (rows, weight)) in groups.into_iter().enumerate() {
            let points = memory.encoder.encode(&Inputs { rows: &rows, ..data.inputs });
            let values = match std::mem::replace(&mut targets, Target::None) {
                Target::Numbers(values) => values,
                _ => Array2::zeros((rows.len(), 0)),
            };
            let values = weighed(values, &data.weights.select(&rows), unit);
            let part_of = |count: usize| {
                ((count as f64 * rows.len() as f64 / data.rows() as f64).round() as usize).max(1)
            };
            let pooled = if part_of(kept) < rows.len() {
                let centers = Competition::brief(part_of(kept))
                    .settle(&points, &ctx.part(0.0..0.0).trial())?;
                Pooled::nearest(&points, &values, &centers, ctx)?
            } else {
                Pooled::apart(points, &values)
            };
            for at in sample(&mut ctx.random(), rows.len(), part_of(LEFT_OUT_ROWS)) {
                left_out.rows.push(rows[at]);
                left_out.owners.push((group, pooled.owners[at]));
                left_out.shares.push(row(&values, at).to_vec());
            }
            let totals = pooled.totals.slice(s![.., 1..]).as_standard_layout().into_owned();
            memory.groups.push(Group { centers: pooled.centers, totals, weight });
        }
        if setup.spread.is_none() && data.rows() > 1 {
            memory.candidates = memory.try_spreads(data, &left_out, ctx)?;
            // Classes that lie apart make every narrow spread perfect, and the narrowest would be sure of anything.
            let tie = memory.candidates[0].error
                + if memory.task == Task::Classification {
                    0.1 / left_out.rows.len() as f64
                } else {
                    0.0
                };
            let tied = memory.candidates.partition_point(|candidate| candidate.error <= tie);
            memory.candidates[..tied].sort_by(|a, b| b.spread.total_cmp(&a.spread));
        }
        memory.spread =
            setup.spread.or(memory.candidates.first().map(|best| best.spread)).unwrap_or(1.0);
        ctx.resolve("spread", memory.spread);
        ctx.resolve("prototypes", setup.prototypes.unwrap_or(data.rows()));
        Ok(Stored { stored: memory }.into())
    }
}

/// For each row its weight, in this `unit`, and then its `values` times that.
fn weighed(values: Array2<f64>, weights: &Weights, unit: f64) -> Array2<f64> {
    Array2::from_shape_fn((values.nrows(), 1 + values.ncols()), |(at, column)| {
        weights.of(at) / unit * if column == 0 { 1.0 } else { values[(at, column - 1)] }
    })
}

impl Memory {
    fn layers(&self, spread: f64) -> Vec<Layer> {
        self.groups
            .iter()
            .map(|group| Layer::for_shares(&group.centers, spread, group.totals.view()))
            .collect()
    }

    fn try_spreads(&self, data: &Data, left_out: &LeftOut, ctx: &FitCtx) -> Result<Vec<Candidate>> {
        let points = self.encoder.encode(&Inputs { rows: &left_out.rows, ..data.inputs });
        let largest =
            self.groups.iter().max_by_key(|group| group.centers.nrows()).expect("there is a group");
        let range = (
            Lengths::of(&largest.centers, ctx)?.spacing / 8.0,
            2.0 * Lengths::of(&points, ctx)?.radius,
        );
        try_spreads(range, 2, ctx, |spread| {
            let sums = self.layers(spread).into_iter().enumerate().map(|(group, layer)| {
                self.sums_without_own(group, (&layer, spread), &points, left_out, ctx)
            });
            let answers = self.blend(&sums.collect::<Result<Vec<_>>>()?);
            let (mut total, mut weights) = (0.0, 0.0);
            for (at, &(group, _)) in left_out.owners.iter().enumerate() {
                let wanted = |output| match self.task {
                    Task::Classification => f64::from(output == group),
                    _ => left_out.shares[at][1 + output] / left_out.shares[at][0],
                };
                let misses = row(&answers, at)
                    .iter()
                    .enumerate()
                    .map(|(output, x)| (x - wanted(output)).powi(2));
                let weight = self.groups[group].weight * left_out.shares[at][0];
                total += weight * misses.sum::<f64>();
                weights += weight;
            }
            Ok(total / weights)
        })
    }

    /// A row's own unit is skipped if the row is all that it holds, and else loses the row's share.
    fn sums_without_own(
        &self,
        group: usize,
        (layer, spread): (&Layer, f64),
        points: &Array2<f64>,
        left_out: &LeftOut,
        ctx: &FitCtx,
    ) -> Result<Array2<f64>> {
        let Group { centers, totals, .. } = &self.groups[group];
        let own = |at: usize| {
            Some(left_out.owners[at]).filter(|owner| owner.0 == group).map(|owner| owner.1)
        };
        let is_alone = |at: usize, unit: usize| totals[(unit, 0)] == left_out.shares[at][0];
        let mut all = layer.sums(
            points,
            |at| own(at).filter(|&unit| is_alone(at, unit)),
            || ctx.keep_going(),
        )?;
        for (at, sums) in flat_mut(&mut all).chunks_mut(1 + totals.ncols()).enumerate() {
            let Some(unit) = own(at).filter(|&unit| !is_alone(at, unit)) else { continue };
            let reach = squared(row(points, at), row(centers, unit)) / (spread * spread);
            let answer = (sums[0] - reach).min(0.0).exp2();
            sums[1..]
                .iter_mut()
                .zip(&left_out.shares[at])
                .for_each(|(sum, share)| *sum -= answer * share);
        }
        Ok(all)
    }

    /// From each group's sums, the classes' probabilities or the standardised targets.
    fn blend(&self, sums: &[Array2<f64>]) -> Array2<f64> {
        let rows = sums[0].nrows();
        if self.task == Task::Regression {
            let mean = |(at, target): (usize, usize)| sums[0][(at, 2 + target)] / sums[0][(at, 1)];
            return Array2::from_shape_fn((rows, self.target_units.len()), mean);
        }
        let mut shares = Array2::zeros((rows, sums.len()));
        for (at, shares) in flat_mut(&mut shares).chunks_mut(sums.len()).enumerate() {
            let nearest = sums.iter().map(|sums| sums[(at, 0)]).fold(f64::MAX, f64::min);
            for ((share, sums), group) in shares.iter_mut().zip(sums).zip(&self.groups) {
                *share = (group.weight * sums[(at, 1)]).ln() - (sums[(at, 0)] - nearest) * LN_2;
            }
            softmax(shares);
        }
        shares
    }

    fn in_units(&self, values: &mut [f64]) {
        values.iter_mut().zip(&self.target_units).for_each(|(x, (mean, std))| *x = mean + std * *x);
    }
}

impl Model for Patterns {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.stored.encoder.encode(inputs);
        let sums =
            self.layers.iter().map(|layer| layer.sums(&points, |_| None, || ctx.keep_going()));
        let mut answers = self.stored.blend(&sums.collect::<Result<Vec<_>>>()?);
        let width = answers.ncols();
        flat_mut(&mut answers).chunks_mut(width).for_each(|row| self.stored.in_units(row));
        Ok(self.stored.task.output(answers).into())
    }

    fn footprint(&self) -> Footprint {
        let groups = &self.stored.groups;
        let values: usize =
            groups.iter().map(|group| group.centers.len() + group.totals.len()).sum();
        let sums = groups.len() * (1 + groups[0].totals.ncols());
        Footprint {
            bytes: 20 * values,
            work_per_row: values,
            bytes_per_row: 8 * (self.stored.encoder.width() + sums),
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let Memory { encoder, task, spread, groups, candidates, .. } = &self.stored;
        let mut units = Vec::new();
        for (group, Group { centers, totals, .. }) in groups.iter().enumerate() {
            for at in 0..centers.nrows().min(UNITS_SHOWN.div_ceil(groups.len())) {
                let (center, rows) =
                    (encoder.decode(row(centers, at), names.features), totals[(at, 0)]);
                let mut means: Vec<f64> =
                    row(totals, at)[1..].iter().map(|sum| sum / rows).collect();
                self.stored.in_units(&mut means);
                units.push(match task {
                    Task::Classification => json!({"center": center, "rows": Count(rows), "class": names.outputs[group]}),
                    _ => json!({"center": center, "rows": Count(rows), "answer": means}),
                });
            }
        }
        let mut details = json!({
            "spread": spread,
            "scale": encoder.scale,
            "leave_one_out_error": candidates.first().map(|best| best.error),
            "candidates": candidates,
            "unit_count": groups.iter().map(|group| group.centers.nrows()).sum::<usize>(),
        });
        if *task == Task::Classification {
            let masses =
                groups.iter().map(|group| group.weight * group.totals.sum_axis(Axis(0))[0]);
            let all: f64 = masses.clone().sum();
            let class = |(name, mass): (&Value, f64)| json!({"class": name, "prior": mass / all});
            details["classes"] = names.outputs.iter().zip(masses).map(class).collect();
        }
        details["units"] = units.into();
        Ok(details)
    }
}
