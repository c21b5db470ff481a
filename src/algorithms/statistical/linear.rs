//! `linear`: ridge regression for numbers, and multinomial logistic regression for classes.

use ndarray::{Array1, Array2};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{logistic, ridge};
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape, Target,
};
use crate::math::linalg::product;
use crate::math::softmax_rows;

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
    pub encoder: Encoder,
    /// A row for each input, and a column for each class or target.
    #[serde(with = "crate::codec::matrix")]
    pub weights: Array2<f64>,
    pub intercepts: Vec<f64>,
    /// A classifier's scores times this give the probabilities, by softmax.
    pub sharpness: Option<f64>,
}

impl Learner for Params {
    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        8.0 * (rows * (inputs + 3.0 * outputs)
            + 8.0 * inputs.min(rows).powi(2)
            + (10_000.0 + 40.0 * outputs) * inputs)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.encoder();
        let mut x = encoder.encode(&data.inputs);
        // With centred inputs the intercepts part from the weights, and escape the penalty.
        let row_weights = data.row_weights();
        let means = row_weights.means(&x);
        x -= &means;
        let mut target = data.targets();
        let units = target.standardise();
        let (weights, intercepts) = match target {
            Target::Classes { codes, count } => {
                logistic::fit(x, (codes, count, row_weights), self.l2, self.max_iterations, ctx)?
            }
            Target::Numbers(y) => {
                let (offsets, deviations): (Vec<_>, Vec<_>) = units.into_iter().unzip();
                let (shifts, deviations) = (row_weights.means(&y), Array1::from(deviations));
                let weights = ridge::fit(x, y - &shifts, &row_weights, self.l2, ctx)?;
                (weights * &deviations, shifts * &deviations + Array1::from(offsets))
            }
            Target::None => unreachable!("linear is supervised"),
        };
        let intercepts = (intercepts - means.dot(&weights)).to_vec();
        let sharpness = data.target.codes().map(|_| 1.0);
        Ok(Box::new(Linear { encoder, weights, intercepts, sharpness }))
    }
}

impl Model for Linear {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let width = self.intercepts.len();
        let answers =
            self.encoder.answer_in_bands(inputs, (width, self.weights.len()), ctx, |points| {
                let mut scores =
                    product(points.view(), self.weights.view()) + ndarray::aview1(&self.intercepts);
                if let Some(sharpness) = self.sharpness {
                    scores *= sharpness;
                    softmax_rows(&mut scores);
                }
                scores
            })?;
        Ok(if self.sharpness.is_some() {
            Output::Probabilities(answers)
        } else {
            Output::Numbers(answers)
        }
        .into())
    }

    fn footprint(&self) -> Footprint {
        let count = self.weights.len();
        Footprint { bytes: 8 * count, work_per_row: count, bytes_per_row: 0 }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let inputs = self.encoder.input_names(names.features);
        let equation = |(at, output): (usize, &Value)| {
            let (intercept, coefficients) = self.encoder.equation(
                &inputs,
                self.weights.column(at).into_iter().copied(),
                self.intercepts[at],
            );
            let key = if self.sharpness.is_some() { "class" } else { "target" };
            json!({key: output, "intercept": intercept, "coefficients": coefficients})
        };
        Ok(json!({
            "link": if self.sharpness.is_some() { "softmax" } else { "identity" },
            "equations": names.outputs.iter().enumerate().map(equation).collect::<Vec<_>>(),
        }))
    }
}
