//! A learner as a parameter of another, and a model inside another.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::REGISTRY;
use crate::error::{Error, Result, listed};
use crate::learn::{Configured, Fitted, SavedModel, Task};

/// An algorithm and its parameters, or only its name.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Spelling")]
pub struct Nested {
    algorithm: String,
    pub params: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[schemars(inline)]
enum Spelling {
    Name(String),
    Whole {
        algorithm: String,
        #[serde(default)]
        params: Map<String, Value>,
    },
}

impl From<Spelling> for Nested {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Name(algorithm) => Self { algorithm, params: Map::new() },
            Spelling::Whole { algorithm, params } => Self { algorithm, params },
        }
    }
}

impl Nested {
    pub const USUAL_CLUSTERER: &str = "kmeans";

    /// `params` is an object.
    pub fn new(algorithm: &str, params: &Value) -> Self {
        let mut params = params.as_object().cloned().unwrap_or_default();
        params.retain(|_, value| !value.is_null());
        Self { algorithm: algorithm.to_owned(), params }
    }

    /// How many learners deep one with these `params` is, counting itself.
    pub fn depth(params: &Map<String, Value>) -> usize {
        let depth = |(name, value): (&String, &Value)| match &value["params"] {
            Value::Object(params) => Self::depth(params),
            _ => usize::from(value.get("algorithm").is_some() || name == "base"),
        };
        1 + params.iter().map(depth).max().unwrap_or(0)
    }

    /// Checks this learner, which stands at `pointer` and must be one for `task`.
    pub fn configure(&self, pointer: &str, task: Task) -> Result<Configured> {
        let place = format!("{pointer}/algorithm");
        let algorithm = REGISTRY.get(&self.algorithm, &place)?;
        if !algorithm.tasks.contains(&task) {
            let able = REGISTRY.0.iter().filter(|other| other.tasks.contains(&task));
            let able = listed(able.map(|other| other.name));
            let detail = format!("`{}` does no {task}. Choose from {able}.", algorithm.name);
            return Err(Error::invalid(&place, detail));
        }
        algorithm.configure(self.params.clone(), pointer)
    }

    /// What `estimate` makes of this learner. One that cannot be configured is refused elsewhere.
    pub(super) fn estimate<T: Default>(
        &self,
        estimate: impl FnOnce(&dyn crate::learn::Learner) -> T,
    ) -> T {
        let configured =
            REGISTRY.get(&self.algorithm, "").and_then(|x| x.configure(self.params.clone(), ""));
        configured.map(|configured| estimate(&*configured.learner)).unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for Fitted {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        REGISTRY.load(SavedModel::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
