//! `fuzzy_cmeans`: k-means in which every row belongs a little to every cluster (Bezdek, 1981).

use ndarray::{Array2, ArrayView2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counting::{Count, Counting, check_count, some_points};
use super::soft::{Soft, by_blocks, hardened, sum_by_blocks};
use super::starts::{Starts, for_each_count};
use crate::error::Result;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, Names, Note,
    Shape, Space,
};
use crate::math::distance::squared;
use crate::math::linalg::{cross_product, product};
use crate::math::norm::Norm;
use crate::math::simd::vectorised;
use crate::math::{flat, flat_mut, row};

const CANDIDATE_ROWS: usize = 2000;
/// With many features, the usual fuzziness draws centres together until they are one.
const FUZZINESSES: [f64; 4] = [2.0, 1.5, 1.2, 1.05];
/// Two centres have collapsed when they are down to this share of the least gap that k-means left.
const COLLAPSED: f64 = 0.25;

/// Fuzzy c-means: round clusters, and for each row a degree of membership in every one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    counting: Counting,
    #[serde(flatten)]
    measure: Measure,
    /// The exponent m. Near 1, memberships are all or nothing. Default: 2, or less if centres would then fall together.
    #[schemars(range(min = 1.001, max = 100))]
    fuzziness: Option<f64>,
    /// The fit ends when the objective falls by less than this share.
    #[schemars(range(min = 0, max = 1))]
    tolerance: f64,
    /// It also ends after so many iterations.
    #[schemars(range(min = 1, max = 1_000_000))]
    max_iterations: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            counting: Counting::default(),
            measure: Measure::default(),
            fuzziness: None,
            tolerance: 1e-9,
            max_iterations: 300,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FuzzyCmeans {
    soft: Soft,
    fit: Fit,
    count: Count,
}

#[derive(Serialize, Deserialize)]
struct Fit {
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
    fuzziness: f64,
    objective: f64,
    iterations: usize,
    converged: bool,
}

impl Fit {
    /// The squared distances from each of `points` to each centre.
    fn squares(&self, points: ArrayView2<f64>) -> Array2<f64> {
        let (points, mut squares) = (
            points.to_slice().expect("blocks have no gaps"),
            Array2::zeros((points.nrows(), self.centers.nrows())),
        );
        vectorised(
            #[inline(always)]
            || {
                for (point, squares) in points
                    .chunks(self.centers.ncols())
                    .zip(flat_mut(&mut squares).chunks_mut(self.centers.nrows()))
                {
                    for (square, center) in
                        squares.iter_mut().zip(flat(&self.centers).chunks(point.len()))
                    {
                        *square = squared(point, center);
                    }
                }
            },
        );
        squares
    }

    fn memberships(&self, mut squares: Array2<f64>) -> Array2<f64> {
        let power = 1.0 / (self.fuzziness - 1.0);
        for shares in flat_mut(&mut squares).chunks_mut(self.centers.nrows()) {
            // Relative to the nearest, so that a row on a centre belongs to it alone and nothing is infinite.
            let nearest = shares.iter().copied().fold(f64::MAX, f64::min);
            shares
                .iter_mut()
                .for_each(|x| *x = if *x > nearest { raised(nearest / *x, power) } else { 1.0 });
            let total: f64 = shares.iter().sum();
            shares.iter_mut().for_each(|share| *share /= total);
        }
        squares
    }

    fn all_memberships(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Array2<f64>> {
        by_blocks(points, |block| self.memberships(self.squares(block)), ctx)
    }
}

fn raised(base: f64, power: f64) -> f64 {
    match power {
        1.0 => base,
        2.0 => base * base,
        _ => base.powf(power),
    }
}

fn least_gap(centers: &Array2<f64>) -> f64 {
    let gaps = (0..centers.nrows())
        .flat_map(|a| (0..a).map(move |b| squared(row(centers, a), row(centers, b))));
    gaps.fold(f64::MAX, f64::min).sqrt()
}

impl Params {
    /// From k-means' centres, with the first fuzziness that keeps them apart on some of the points.
    fn cluster(
        &self,
        points: &Array2<f64>,
        k: usize,
        limits: (f64, usize),
        ctx: &FitCtx,
    ) -> Result<Fit> {
        let (norm, trial) = (self.measure.norm(), ctx.part(0.0..0.2).trial());
        let start = Starts::quick(norm).best_run(points, k, &trial)?.centers;
        let (some, mut fuzziness) = (some_points(points, CANDIDATE_ROWS, ctx), self.fuzziness);
        for candidate in FUZZINESSES.into_iter().filter(|_| self.fuzziness.is_none()) {
            fuzziness = Some(candidate);
            if least_gap(&iterate(&some, norm, (&start, candidate), (1e-6, 100), &trial)?.centers)
                >= COLLAPSED * least_gap(&start)
            {
                break;
            }
        }
        let fit =
            iterate(points, norm, (&start, fuzziness.unwrap_or(2.0)), limits, &ctx.part(0.2..1.0))?;
        if least_gap(&fit.centers) < 0.01 * least_gap(&start) {
            ctx.warn(
                "centers_collapsed",
                "Some centres have fallen together. Lower `fuzziness` or `k`.",
            );
        }
        Ok(fit)
    }
}

fn iterate(
    points: &Array2<f64>,
    norm: Norm,
    (start, fuzziness): (&Array2<f64>, f64),
    (tolerance, most): (f64, usize),
    ctx: &FitCtx,
) -> Result<Fit> {
    let mut fit = Fit {
        centers: start.clone(),
        fuzziness,
        objective: f64::INFINITY,
        iterations: 0,
        converged: false,
    };
    while fit.iterations < most && !fit.converged {
        let measure = |_, block: ArrayView2<f64>| {
            let squares = fit.squares(block);
            let weights =
                fit.memberships(squares.clone()).mapv_into(|share| raised(share, fuzziness));
            (product(weights.t(), block), weights.sum_axis(Axis(0)), (squares * &weights).sum())
        };
        let (sums, weights, objective) =
            sum_by_blocks(points, measure, |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2), ctx)?;
        for ((mut center, sum), weight) in fit
            .centers
            .outer_iter_mut()
            .zip(sums.outer_iter())
            .zip(weights)
            .filter(|x| x.1 > 1e-300)
        {
            center.assign(&(&sum / weight));
        }
        norm.settle(&mut fit.centers);
        fit.converged = fit.objective - objective <= tolerance * objective;
        (fit.objective, fit.iterations) = (objective, fit.iterations + 1);
        ctx.record(fit.iterations, most, &[("objective", objective)])?;
    }
    Ok(fit)
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.measure.check_for_means()?;
        check_count(self.counting.k, data)
    }

    fn memory(&self, shape: Shape) -> f64 {
        let k = self.counting.k.unwrap_or(self.counting.max_k) as f64;
        self.measure.memory(shape)
            + 8.0 * (shape.rows * (2.0 * shape.inputs + 12.0 + 4.0 * k) + 8192.0 * k)
    }

    fn components(&self) -> Option<usize> {
        self.counting.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let space = Space::fit(self.measure, data, ctx)?;
        let (points, share) =
            (space.embed(&data.inputs), if self.counting.k.is_some() { 0.0 } else { 0.5 });
        let partitions = |points: &Array2<f64>, ctx: &FitCtx| {
            let labels = |k, ctx: &FitCtx| {
                Ok(hardened(
                    &self.cluster(points, k, (1e-4, 30), ctx)?.all_memberships(points, ctx)?,
                ))
            };
            for_each_count(points, self.counting.max_k, ctx, labels)
        };
        let some = some_points(&points, CANDIDATE_ROWS, ctx);
        let count = self.counting.choose(
            (&some, space.norm),
            |ctx| partitions(&some, ctx),
            partitions,
            &ctx.part(0.0..share),
        )?;
        let fit = self.cluster(
            &points,
            count.k,
            (self.tolerance, self.max_iterations),
            &ctx.part(share..1.0),
        )?;
        ctx.resolve("fuzziness", fit.fuzziness);
        if !fit.converged {
            ctx.warn(
                "not_converged",
                "The centres were still moving at `max_iterations`. Raise it for a closer fit.",
            );
        }
        let memberships = fit.all_memberships(&points, ctx)?;
        let shown = (!space.is_plain()).then(|| {
            let weights = memberships.mapv(|share| raised(share, fit.fuzziness).max(1e-200));
            cross_product(weights.view(), space.encoder.encode(&data.inputs).view())
                / weights.sum_axis(Axis(0)).insert_axis(Axis(1))
        });
        let soft = Soft::new(
            space,
            &data.inputs,
            &points,
            [fit.centers.clone(), memberships],
            shown,
            ctx,
        )?;
        Ok(Box::new(FuzzyCmeans { soft, fit, count }))
    }
}

impl Model for FuzzyCmeans {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.soft.clustering.space.embed(inputs);
        self.soft.answers(&points, &self.fit.all_memberships(&points, ctx)?, ctx)
    }

    fn footprint(&self) -> Footprint {
        self.soft.footprint()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (clustering, memberships) = (&self.soft.clustering, self.soft.memberships());
        Ok(json!({
            "centers": clustering.centers(names.features),
            "scale": clustering.space.encoder.scale,
            "objective": self.fit.objective,
            "partition_coefficient": memberships.pow2().sum() / memberships.nrows() as f64,
            "iterations": self.fit.iterations,
            "converged": self.fit.converged,
            "candidates": self.count.candidates,
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.soft.clustering)
    }

    fn training_notes(&self) -> Vec<Note> {
        self.soft.training_notes()
    }
}
