//! What a request can ask of a clusterer, beyond its plain answers.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Code, Error, Result};
use crate::learn::Cut;

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Cutting {
    /// Cuts a hierarchy anew, into so many clusters.
    #[schemars(range(min = 1))]
    k: Option<usize>,
    /// Cuts a hierarchy anew, at this height.
    #[schemars(range(min = 0))]
    height: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct View {
    #[serde(flatten)]
    pub cutting: Cutting,
    /// With `all`, a clusterer gives each row's `center_distances` to every centre.
    #[serde(default)]
    pub distances: Distances,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Distances {
    #[default]
    Own,
    All,
}

impl Cutting {
    pub fn cut(self) -> Result<Option<Cut>> {
        match (self.k, self.height) {
            (Some(_), Some(_)) => Err(Error::new(
                Code::InvalidRequest,
                "A dendrogram is cut by `k` or by `height`. Remove one.",
            )),
            (count, height) => Ok(count.map(Cut::Count).or(height.map(Cut::Height))),
        }
    }
}

impl View {
    pub fn is_plain(self) -> bool {
        self.cutting.k.is_none()
            && self.cutting.height.is_none()
            && self.distances == Distances::Own
    }
}

impl From<Cutting> for View {
    fn from(cutting: Cutting) -> Self {
        Self { cutting, ..Self::default() }
    }
}
