//! `knn`: the vote or the mean of the nearest training rows (Cover and Hart, 1967).

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::learn::metrics::BayesError;
use crate::learn::{
    Answers, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, Monitor, Names, Output,
    Remembered, Scale, Shape, Space, Target,
};
use crate::math::neighbors::Neighbor;
use crate::math::random::sample;
use crate::math::{argmax, flat, flat_mut, grain, row};
use crate::table::Numbers;

const CANDIDATES: [usize; 14] = [1, 2, 3, 4, 5, 7, 9, 11, 15, 20, 25, 32, 40, 50];
/// Leave-one-out errors are measured on at most so many rows.
const LEFT_OUT_ROWS: usize = 4000;

/// Nearest neighbours: answers with the most similar training rows, found exactly.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of neighbours. Default: the one, up to 50, with the least leave-one-out error.
    #[schemars(range(min = 1, max = 10_000))]
    k: Option<usize>,
    /// Neighbours count alike, or by one over their distance. Default: chosen with `k`, or `uniform` if `k` is given.
    weights: Option<Weights>,
    #[serde(flatten)]
    measure: Measure,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Weights {
    Uniform,
    Distance,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rule {
    k: usize,
    weights: Weights,
}

#[derive(Serialize, Deserialize)]
pub struct Knn {
    rule: Rule,
    rows: Remembered,
    answers: Outcomes,
    row_weights: crate::learn::Weights,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcomes {
    Classes { codes: Numbers, count: usize },
    Numbers(#[serde(with = "crate::codec::matrix")] Array2<f64>),
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.measure.check()?;
        match self.k {
            Some(k) if k > data.rows() => Err(Error::invalid(
                "/params/k",
                format!("`k` is {k}, but there are only {} training rows. Lower it.", data.rows()),
            )),
            _ => Ok(()),
        }
    }

    fn usual_scale(&self) -> Scale {
        self.measure.usual_scale()
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        self.measure.memory(shape)
            + Remembered::memory(shape)
            + 32.0 * LEFT_OUT_ROWS as f64 * self.k.unwrap_or(50) as f64
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let answers = match data.targets() {
            Target::Classes { codes, count } => {
                let codes: Vec<f64> = codes.into_iter().map(f64::from).collect();
                Outcomes::Classes { codes: Numbers::pack(&codes), count }
            }
            Target::Numbers(values) => Outcomes::Numbers(values),
            Target::None => unreachable!("knn is supervised"),
        };
        let rule =
            Rule { k: self.k.unwrap_or(1), weights: self.weights.unwrap_or(Weights::Uniform) };
        let space = Space::fit(self.measure, data, ctx)?;
        ctx.advance(1, 5)?;
        let mut knn = Knn {
            rule,
            rows: Remembered::new(space, &data.inputs),
            answers,
            row_weights: data.row_weights(),
        };
        ctx.advance(3, 5)?;
        if self.k.is_none() && data.rows() > 1 {
            knn.rule = knn.best_rule(self.weights, ctx)?;
        }
        ctx.resolve("k", knn.rule.k);
        ctx.resolve("weights", knn.rule.weights);
        Ok(Box::new(knn))
    }
}

impl Outcomes {
    fn width(&self) -> usize {
        match self {
            Self::Classes { count, .. } => *count,
            Self::Numbers(values) => values.ncols(),
        }
    }

    /// Adds `weight` times the answer of training row `point` to `sum`.
    fn add(&self, point: u32, weight: f64, sum: &mut [f64]) {
        match self {
            Self::Classes { codes, .. } => sum[codes.get(point as usize) as usize] += weight,
            Self::Numbers(values) => {
                sum.iter_mut()
                    .zip(row(values, point as usize))
                    .for_each(|(sum, x)| *sum += weight * x);
            }
        }
    }
}

impl Knn {
    /// The class shares or the mean among the first `rule.k` of each row of `neighbors`.
    fn blend(&self, neighbors: &Array2<Neighbor>, rule: Rule) -> Array2<f64> {
        let (Self { answers, row_weights, .. }, norm) = (self, self.rows.space.norm);
        let mut blends = Array2::zeros((neighbors.nrows(), answers.width()));
        let rows = flat_mut(&mut blends)
            .par_chunks_mut(answers.width())
            .zip(flat(neighbors).par_chunks(neighbors.ncols()));
        rows.with_min_len(grain(10 * rule.k)).for_each(|(blend, neighbors)| {
            let (nearest, mut total) = (neighbors[0].squared_distance, 0.0);
            for neighbor in &neighbors[..rule.k] {
                // Relative to the nearest, so that exact matches take all the weight and none is infinite.
                let weight = row_weights.of(neighbor.point as usize)
                    * match rule.weights {
                        Weights::Distance if neighbor.squared_distance > nearest => {
                            norm.distance_of(nearest) / norm.distance_of(neighbor.squared_distance)
                        }
                        _ => 1.0,
                    };
                answers.add(neighbor.point, weight, blend);
                total += weight;
            }
            blend.iter_mut().for_each(|sum| *sum /= total);
        });
        blends
    }

    /// The true answers of a sample of training rows, and the `k` nearest other rows of each.
    fn leave_one_out(&self, k: usize, ctx: &FitCtx) -> Result<(Array2<f64>, Array2<Neighbor>)> {
        let points = self.rows.index.points();
        let members = sample(&mut ctx.random(), points.nrows(), LEFT_OUT_ROWS);
        let mut truth = Array2::zeros((members.len(), self.answers.width()));
        for (truth, &member) in flat_mut(&mut truth).chunks_mut(self.answers.width()).zip(&members)
        {
            self.answers.add(member as u32, 1.0, truth);
        }
        Ok((truth, self.rows.index.others(&members, k, || ctx.keep_going())?))
    }

    /// The rule with the least squared error, which for classes is steadier than the error rate.
    fn best_rule(&self, weights: Option<Weights>, ctx: &FitCtx) -> Result<Rule> {
        let most = CANDIDATES[CANDIDATES.len() - 1].min(self.rows.index.points().nrows() - 1);
        let (truth, others) = self.leave_one_out(most, ctx)?;
        let units = match self.answers {
            Outcomes::Classes { count, .. } => ndarray::Array1::ones(count),
            Outcomes::Numbers(_) => {
                truth.std_axis(Axis(0), 0.0).mapv(|std| std.max(f64::MIN_POSITIVE))
            }
        };
        let mut best = (f64::INFINITY, self.rule);
        for k in CANDIDATES.into_iter().filter(|&k| k <= most) {
            ctx.keep_going()?;
            for weights in
                weights.map_or(vec![Weights::Uniform, Weights::Distance], |given| vec![given])
            {
                let rule = Rule { k, weights };
                let error = ((self.blend(&others, rule) - &truth) / &units).pow2().sum();
                best = if error < best.0 { (error, rule) } else { best };
            }
        }
        Ok(best.1)
    }
}

impl Model for Knn {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let Self { rule, rows, answers, .. } = self;
        let neighbors =
            rows.index.search(&rows.space.embed(inputs), rule.k, || ctx.keep_going())?;
        let blends = self.blend(&neighbors, *rule);
        Ok(match answers {
            Outcomes::Classes { .. } => Output::Probabilities(blends).into(),
            Outcomes::Numbers(_) => Output::Numbers(blends).into(),
        })
    }

    fn footprint(&self) -> Footprint {
        let rows = self.rows.footprint();
        Footprint { bytes_per_row: rows.bytes_per_row + 32 * self.rule.k, ..rows }
    }

    fn details(&self, _names: &Names) -> Result<Value> {
        let Self { rule, answers, .. } = self;
        let rows = self.rows.index.points().nrows();
        let mut details = json!({"k": rule.k, "weights": rule.weights, "rows": rows, "scale": self.rows.space.encoder.scale});
        if let Outcomes::Classes { count, .. } = *answers {
            let (truth, nearest) = self.leave_one_out(1, &Monitor::default().context(0))?;
            let guesses = self.blend(&nearest, Rule { k: 1, ..*rule });
            let pairs = truth.outer_iter().zip(guesses.outer_iter());
            let wrong = pairs.filter(|(truth, guess)| argmax(truth) != argmax(guess)).count();
            let error = wrong as f64 / truth.nrows() as f64;
            details["leave_one_out_error"] = error.into();
            details["bayes_error"] = json!(BayesError::from_nearest_neighbor(error, count));
        }
        Ok(details)
    }
}
