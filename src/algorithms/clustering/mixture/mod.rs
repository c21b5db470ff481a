//! `gaussian_mixture`: the rows as draws from several Gaussians.

mod em;

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::em::{Covariance, Mixture};
use super::counting::{check_count, some_points};
use super::soft::{Soft, by_blocks};
use super::starts::{Starts, for_each_count};
use crate::error::Result;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, Names, Note,
    Shape, Space,
};
use crate::math::moments::Moments;
use crate::math::norm::Norm;

const CANDIDATE_ROWS: usize = 5000;
/// An input with no more values than this is taken to have been rounded.
const FEW_VALUES: usize = 10;

/// A Gaussian mixture: elliptical clusters that may overlap, and for each row the probability of every one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of clusters. Default: the one with the least BIC.
    #[schemars(range(min = 1, max = 4096))]
    k: Option<usize>,
    /// The most clusters that are tried.
    #[schemars(range(min = 2, max = 100))]
    max_k: usize,
    /// A `full` matrix for each cluster, one `shared` by all, or for each a `diagonal` or `spherical` one.
    /// Default: `full` for up to 50 inputs with ten rows for each, and else `diagonal`.
    covariance: Option<Covariance>,
    /// This share of each input's variance is added to every cluster's, so that none can shrink to a point.
    #[schemars(range(min = 1e-10, max = 10))]
    regularization: f64,
    /// The number of starts from new k-means clusters; the likeliest is kept.
    #[schemars(range(min = 1, max = 1000))]
    restarts: usize,
    /// A start ends when the log-likelihood of a row rises by less than this.
    #[schemars(range(min = 0))]
    tolerance: f64,
    /// It also ends after so many iterations.
    #[schemars(range(min = 1, max = 1_000_000))]
    max_iterations: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            k: None,
            max_k: 12,
            covariance: None,
            regularization: 1e-6,
            restarts: 1,
            tolerance: 1e-5,
            max_iterations: 300,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct GaussianMixture {
    soft: Soft,
    fit: Fit,
    scores: Scores,
    candidates: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
struct Fit {
    mixture: Mixture,
    /// Per row, after scaling.
    log_likelihood: f64,
    iterations: usize,
    converged: bool,
}

/// In the user's units.
#[derive(Serialize, Deserialize)]
struct Scores {
    log_likelihood: f64,
    bic: f64,
    aic: f64,
}

/// What every fit to one table shares.
struct Problem {
    kind: Covariance,
    /// What is added to each input's variance.
    floors: Array1<f64>,
    /// What scaling has taken from a row's log-likelihood.
    log_scale: f64,
}

impl Problem {
    fn inputs(&self) -> f64 {
        self.floors.iter().filter(|&&floor| floor > 0.0).count() as f64
    }

    fn fit(
        &self,
        points: &Array2<f64>,
        starts: &Starts,
        k: usize,
        (tolerance, most): (f64, usize),
        ctx: &FitCtx,
    ) -> Result<Fit> {
        let start = starts.best_run(points, k, &ctx.part(0.0..0.1).trial())?;
        let hard = |first: usize, block: ArrayView2<f64>| {
            let is_member = |(at, cluster): (usize, usize)| {
                f64::from(start.labels[first + at] as usize == cluster)
            };
            (Array2::from_shape_fn((block.nrows(), k), is_member), Vec::new())
        };
        let mixture =
            Mixture::maximise(self.kind, (points, &self.floors), &start.centers, hard, ctx)?.0;
        let mut fit = Fit { mixture, log_likelihood: f64::MIN, iterations: 0, converged: false };
        loop {
            let old = &fit.mixture;
            let (next, total) = Mixture::maximise(
                self.kind,
                (points, &self.floors),
                &old.means,
                |_, block| old.memberships(block),
                ctx,
            )?;
            let log_likelihood = total / points.nrows() as f64;
            fit.converged = log_likelihood - fit.log_likelihood <= tolerance;
            (fit.log_likelihood, fit.iterations) = (log_likelihood, fit.iterations + 1);
            ctx.part(0.1..1.0).record(
                fit.iterations,
                most,
                &[("log_likelihood", log_likelihood + self.log_scale)],
            )?;
            if fit.converged || fit.iterations == most {
                return Ok(fit);
            }
            fit.mixture = next;
        }
    }

    fn scores(&self, fit: &Fit, rows: usize) -> Scores {
        let (log_likelihood, parameters) = (
            (fit.log_likelihood + self.log_scale) * rows as f64,
            fit.mixture.parameters(self.inputs()),
        );
        Scores {
            log_likelihood,
            bic: parameters * (rows as f64).ln() - 2.0 * log_likelihood,
            aic: 2.0 * (parameters - log_likelihood),
        }
    }

    /// The BIC of each count, on a sample. It is undefined where a cluster has too few rows to have a shape.
    fn candidates(
        &self,
        points: &Array2<f64>,
        most: usize,
        ctx: &FitCtx,
    ) -> Result<Vec<Option<f64>>> {
        let some = some_points(points, CANDIDATE_ROWS, ctx);
        let fewest = if self.kind == Covariance::Full { self.inputs() + 1.0 } else { 1.5 }
            / some.nrows() as f64;
        for_each_count(&some, most, ctx, |k, ctx| {
            let fit = self.fit(&some, &Starts::quick(Norm::Euclidean), k, (3e-4, 60), ctx)?;
            let is_sound =
                k == 1 || fit.mixture.components.iter().all(|component| component.weight >= fewest);
            Ok(is_sound.then(|| self.scores(&fit, some.nrows()).bic))
        })
    }
}

impl Params {
    fn covariance(&self, Shape { rows, inputs, .. }: Shape) -> Covariance {
        self.covariance.unwrap_or(if inputs <= 50.0 && rows >= 10.0 * inputs {
            Covariance::Full
        } else {
            Covariance::Diagonal
        })
    }

    /// Rows that share a value would make a cluster of no width there, and of boundless likelihood.
    /// So an input that repeats at `most` so many values gets the variance of its rounding too.
    fn floors(&self, points: &Array2<f64>, most: usize) -> Array1<f64> {
        let floor = |at: usize| {
            let column = points.column(at);
            let mut values = Vec::from_iter(
                column.iter().step_by(column.len().div_ceil(CANDIDATE_ROWS)).copied(),
            );
            let most = most.min(values.len() / 2);
            values.sort_by(f64::total_cmp);
            values.dedup();
            let step = values
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .reduce(f64::min)
                .filter(|_| values.len() <= most);
            self.regularization * Moments::of(&column.to_vec()).std.powi(2)
                + step.unwrap_or(0.0).powi(2) / 12.0
        };
        (0..points.ncols()).into_par_iter().map(floor).collect::<Vec<_>>().into()
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        check_count(self.k, data)
    }

    fn memory(&self, shape: Shape) -> f64 {
        let (k, side) = (
            self.k.unwrap_or(self.max_k) as f64,
            if self.covariance(shape).is_matrix() { shape.inputs } else { 1.0 },
        );
        8.0 * (shape.rows * (2.0 * shape.inputs + 12.0 + 3.0 * k)
            + 8192.0 * (k + shape.inputs)
            + 24.0 * k * shape.inputs * side)
    }

    fn smaller(&self) -> Option<&'static str> {
        Some("Use the `covariance` `diagonal`, a lower `k`, or fewer rows.")
    }

    fn components(&self) -> Option<usize> {
        self.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let space = Space::fit(Measure::default(), data, ctx)?;
        let (points, share) = (space.embed(&data.inputs), if self.k.is_some() { 0.0 } else { 0.5 });
        let factors = space
            .encoder
            .scalings()
            .into_iter()
            .map(|scaling| scaling.1)
            .filter(|&factor| factor > 0.0);
        let problem = Problem {
            kind: self.covariance(data.shape()),
            floors: self.floors(&points, FEW_VALUES),
            log_scale: factors.map(f64::ln).sum(),
        };
        let mut bics = Vec::new();
        if self.k.is_none() {
            // The more clusters, the likelier that one settles on a single value, so here all rounding counts.
            let cautious = Problem { floors: self.floors(&points, usize::MAX), ..problem };
            bics = cautious.candidates(&points, self.max_k, &ctx.part(0.0..share).trial())?;
        }
        let least = (1..)
            .zip(&bics)
            .filter_map(|(k, bic)| Some((k, (*bic)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let k = self.k.or(least.map(|least| least.0)).unwrap_or(1);
        ctx.resolve("k", k);
        ctx.resolve("covariance", problem.kind);

        let starts =
            Starts { restarts: (self.restarts > 1).then_some(1), ..Starts::quick(Norm::Euclidean) };
        let start = |restart: usize| {
            let ctx = ctx.part(share..1.0).nth(restart, self.restarts);
            let ctx =
                if self.restarts > 1 { ctx.restart(restart + 1).reseeded(restart) } else { ctx };
            problem.fit(&points, &starts, k, (self.tolerance, self.max_iterations), &ctx)
        };
        let better = |best: Fit, restart| {
            start(restart)
                .map(|fit| if fit.log_likelihood > best.log_likelihood { fit } else { best })
        };
        let fit = (1..self.restarts).try_fold(start(0)?, better)?;
        if !fit.converged {
            ctx.warn(
                "not_converged",
                "The likelihood was still rising at `max_iterations`. Raise it for a closer fit.",
            );
        }
        let memberships = by_blocks(&points, |block| fit.mixture.memberships(block).0, ctx)?;
        let soft = Soft::new(
            space,
            &data.inputs,
            &points,
            [fit.mixture.means.clone(), memberships],
            None,
            ctx,
        )?;
        let candidates = (1..).zip(bics).map(|(k, bic)| json!({"k": k, "bic": bic})).collect();
        Ok(Box::new(GaussianMixture {
            soft,
            scores: problem.scores(&fit, data.rows()),
            fit,
            candidates,
        }))
    }
}

impl Model for GaussianMixture {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.soft.clustering.space.embed(inputs);
        self.soft.answers(
            &points,
            &by_blocks(&points, |block| self.fit.mixture.memberships(block).0, ctx)?,
            ctx,
        )
    }

    fn footprint(&self) -> Footprint {
        let values: usize =
            self.fit.mixture.components.iter().map(|component| component.covariance.len()).sum();
        [
            self.soft.footprint(),
            Footprint { bytes: 16 * values, work_per_row: values, bytes_per_row: 0 },
        ]
        .into_iter()
        .sum()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (clustering, mixture) = (&self.soft.clustering, &self.fit.mixture);
        let units: Vec<f64> = clustering
            .space
            .encoder
            .scalings()
            .iter()
            .map(|x| if x.1 > 0.0 { x.1.recip() } else { 0.0 })
            .collect();
        let (mut components, means) =
            (Vec::from_iter((0..).zip(&mixture.components)), clustering.centers(names.features));
        components.sort_by_key(|component| clustering.number(component.0));
        let describe = |((_, component), mean): ((u32, &em::Component), _)| {
            let entry = |a: usize, b: usize| {
                component.covariance[(if mixture.kind.is_matrix() { a } else { 0 }, b)]
                    * units[a]
                    * units[b]
            };
            let row = |a: usize| {
                if mixture.kind.is_matrix() {
                    json!(Vec::from_iter((0..units.len()).map(|b| entry(a, b))))
                } else {
                    json!(entry(a, a))
                }
            };
            json!({"weight": component.weight, "mean": mean, "covariance": Vec::from_iter((0..units.len()).map(row))})
        };
        Ok(json!({
            "log_likelihood": self.scores.log_likelihood,
            "bic": self.scores.bic,
            "aic": self.scores.aic,
            "iterations": self.fit.iterations,
            "converged": self.fit.converged,
            "candidates": self.candidates,
            "inputs": clustering.space.encoder.input_names(names.features),
            "components": Vec::from_iter(components.into_iter().zip(means).map(describe)),
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.soft.clustering)
    }

    fn training_notes(&self) -> Vec<Note> {
        self.soft.training_notes()
    }
}
