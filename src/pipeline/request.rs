//! What a user asks to have trained.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::algorithms::Nested;
use crate::error::{Error, Result};
use crate::learn::decision::Decision;
use crate::learn::{Amount, ByClass, Calibration, Impute, Scale, Task};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Train {
    /// An id, a name, `name@version`, or `owner:name` for another user's.
    pub dataset: String,
    /// One of those that `GET /v1/algorithms` lists.
    pub algorithm: String,
    /// The column to predict, or several numeric ones. A clusterer is only compared with it.
    pub target: Option<TargetNames>,
    /// Default: what the target's type and the algorithm suggest.
    pub task: Option<Task>,
    /// Default: every column but targets, identifiers and free text.
    pub features: Option<Vec<String>>,
    /// Columns to leave out of the features.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// The algorithm's parameters.
    #[serde(default)]
    pub params: Map<String, Value>,
    #[serde(default)]
    pub preprocess: Preprocess,
    #[serde(default)]
    pub test: Test,
    /// Rows that share this column's value stay on one side of every split.
    pub group: Option<String>,
    /// Splits follow this column's order: earlier rows train, later ones test.
    pub order_by: Option<String>,
    /// A column that says how many times each row counts, in the fit and in its metrics.
    pub weight: Option<String>,
    /// Multiplies each class's probability: by a number for the classes named, or, with `balanced`, by one over its share of the rows.
    pub class_weights: Option<ClassWeights>,
    /// Corrects a classifier's probabilities, on rows that its fit has not seen.
    #[serde(default)]
    pub calibration: Calibration,
    /// Default: the likeliest class.
    pub decision: Option<Decision>,
    /// The same request with the same seed gives the same model.
    #[serde(default)]
    #[schemars(range(max = 9_007_199_254_740_991_u64))]
    pub seed: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum TargetNames {
    One(String),
    Several(#[schemars(length(min = 1))] Vec<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ClassWeights {
    Balanced(Balanced),
    Given(ByClass<Amount>),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Balanced {
    Balanced,
}

/// What is done to the features before they are learned from.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Preprocess {
    /// Default: `standard`, unless the algorithm's parameters say otherwise.
    pub scale: Option<Scale>,
    pub impute: Impute,
    /// A transform of the scaled features, whose components the algorithm then learns from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extract: Option<Nested>,
}

/// How the model is scored on rows that it has not seen.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    /// Default: `holdout` when supervised, and `none` when not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The share of rows that `holdout` sets aside. Default: 0.2.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub fraction: Option<f64>,
    /// The number of parts for `kfold`. Default: 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 2))]
    pub folds: Option<usize>,
    /// The rows for the method `dataset`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// After scoring, fit the served model on all rows. Default: with `kfold` or `weight`, and for a clusterer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refit: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Holdout,
    Kfold,
    Dataset,
    None,
}

impl TargetNames {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

impl Test {
    /// The method that was named, or that one of its fields implies.
    pub fn asked_method(&self) -> Result<Option<Method>> {
        let fields = [
            ("fraction", self.fraction.is_some(), Method::Holdout),
            ("folds", self.folds.is_some(), Method::Kfold),
            ("dataset", self.dataset.is_some(), Method::Dataset),
        ];
        let mut asked = self.method;
        for (field, _, method) in fields.into_iter().filter(|field| field.1) {
            if *asked.get_or_insert(method) != method {
                let detail = format!(
                    "`{field}` goes only with the method {}. Remove it, or change `method`.",
                    json!(method)
                );
                return Err(Error::invalid(&format!("/test/{field}"), detail));
            }
        }
        if asked == Some(Method::Dataset) && self.dataset.is_none() {
            return Err(Error::invalid("/test/dataset", "Name the `dataset` to test on."));
        }
        Ok(asked)
    }

    /// With `method` and its defaults filled in.
    pub fn resolved(&self, method: Method, needs_every_row: bool) -> Self {
        let splits_table = matches!(method, Method::Holdout | Method::Kfold);
        let usually_refits = method == Method::Kfold || needs_every_row;
        Self {
            method: Some(method),
            fraction: (method == Method::Holdout).then(|| self.fraction.unwrap_or(0.2)),
            folds: (method == Method::Kfold).then(|| self.folds.unwrap_or(5)),
            dataset: self.dataset.clone(),
            refit: Some(splits_table && self.refit.unwrap_or(usually_refits)),
        }
    }
}
