//! `linear`: ridge regression for numbers, and multinomial logistic regression for classes.

use ndarray::{Array1, Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{logistic, ridge};
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape, Target,
};
use crate::math::linalg::product;
use crate::math::{flat_mut, softmax};

/// A linear model, with coefficients that can be read: ridge or logistic regression.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The penalty on the squared coefficients of the scaled inputs, against the loss summed over
    /// all rows. 0 means none. Default: chosen by cross-validation.
    #[schemars(range(min = 0, max = 1e100))]
    l2: Option<f64>,
    /// The most L-BFGS iterations that logistic regression takes.
    #[schemars(range(min = 1, max = 1_000_000))]
    max_iterations: usize,
}

impl Default for Params {
    fn default() -> Self {
        Self { l2: None, max_iterations: 1000 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Linear {
    encoder: Encoder,
    /// A row for each input, and a column for each class or target.
    #[serde(with = "crate::codec::matrix")]
    weights: Array2<f64>,
    intercepts: Vec<f64>,
    is_classifier: bool,
}

impl Learner for Params {
    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        8.0 * (rows * (inputs + 3.0 * outputs)
            + 8.0 * inputs.min(rows).powi(2)
            + (10_000.0 + 40.0 * outputs) * inputs)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.encoder();
        let mut x = encoder.encode(&data.inputs);
        // With centred inputs the intercepts part from the weights, and escape the penalty.
        let means = x.sum_axis(Axis(0)) / x.nrows() as f64;
        x -= &means;
        let mut target = data.targets();
        let units = target.standardise();
        let (weights, intercepts) = match &target {
            Target::Classes { codes, count } => {
                logistic::fit(x, codes, *count, self.l2, self.max_iterations, ctx)?
            }
            Target::Numbers(y) => {
                let (means, deviations): (Vec<_>, Vec<_>) = units.into_iter().unzip();
                (ridge::fit(&x, y, self.l2, ctx)? * Array1::from(deviations), means.into())
            }
            Target::None => unreachable!("linear is supervised"),
        };
        let intercepts = (intercepts - means.dot(&weights)).to_vec();
        let is_classifier = matches!(target, Target::Classes { .. });
        Ok(Box::new(Linear { encoder, weights, intercepts, is_classifier }))
    }
}

impl Model for Linear {
    fn predict(&self, inputs: &Inputs, _ctx: &FitCtx) -> Result<Answers> {
        let mut scores = product(self.encoder.encode(inputs).view(), self.weights.view());
        scores += &ndarray::aview1(&self.intercepts);
        if !self.is_classifier {
            return Ok(Output::Numbers(scores).into());
        }
        for scores in flat_mut(&mut scores).chunks_mut(self.intercepts.len()) {
            softmax(scores);
        }
        Ok(Output::Probabilities(scores).into())
    }

    fn footprint(&self) -> Footprint {
        let (count, inputs) = (self.weights.len(), self.weights.nrows());
        Footprint { bytes: 8 * count, work_per_row: count, bytes_per_row: 8 * inputs }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (inputs, scalings) =
            (self.encoder.input_names(names.features), self.encoder.scalings());
        let equation = |(at, output): (usize, &Value)| {
            let (mut intercept, mut coefficients) = (self.intercepts[at], Map::new());
            for ((name, (center, factor)), weight) in
                inputs.iter().zip(&scalings).zip(self.weights.column(at))
            {
                coefficients.insert(name.clone(), (weight * factor).into());
                intercept -= weight * factor * center;
            }
            let key = if self.is_classifier { "class" } else { "target" };
            json!({key: output, "intercept": intercept, "coefficients": coefficients})
        };
        Ok(json!({
            "link": if self.is_classifier { "softmax" } else { "identity" },
            "equations": names.outputs.iter().enumerate().map(equation).collect::<Vec<_>>(),
        }))
    }
}
