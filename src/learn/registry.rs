//! Algorithms by name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{Learner, Model, Task};
use crate::error::{Error, Result, quoted, suggestion};
use crate::{checked, codec};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Algorithm {
    pub name: &'static str,
    pub tasks: &'static [Task],
    pub summary: String,
    /// A JSON Schema of the parameters, with their defaults and ranges.
    pub params: Value,
    /// The version of the stored model's layout.
    #[serde(skip)]
    format: u32,
    #[serde(skip)]
    configure: fn(Value, &str) -> Result<Configured>,
    #[serde(skip)]
    load: fn(&[u8]) -> Result<Box<dyn Model>>,
}

pub struct Configured {
    pub learner: Box<dyn Learner>,
    /// Every parameter, with null for those that the fit will choose.
    pub params: Map<String, Value>,
}

/// A model's bytes, and who can read them.
#[derive(Serialize, Deserialize)]
pub struct SavedModel {
    algorithm: String,
    format: u32,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl Algorithm {
    /// `P` holds the parameters, and its doc comment is the summary. Its fit gives an `M`.
    pub fn new<P, M>(name: &'static str, tasks: &'static [Task], format: u32) -> Self
    where
        P: Learner + Serialize + DeserializeOwned + JsonSchema + 'static,
        M: Model + DeserializeOwned + 'static,
    {
        let mut params = checked::schema_of::<P>();
        params["title"] = name.into();
        Self {
            name,
            tasks,
            summary: params["description"].as_str().unwrap_or_default().replace('\n', " "),
            params,
            format,
            configure: |params, pointer| {
                let learner: P = checked::from_json(params, pointer)?;
                let params = serde_json::to_value(&learner).and_then(serde_json::from_value);
                Ok(Configured {
                    learner: Box::new(learner),
                    params: params.map_err(Error::internal)?,
                })
            },
            load: |bytes| Ok(Box::new(codec::decode::<M>(bytes)?)),
        }
    }

    /// Checks `params`, which stand at `pointer` in the request.
    pub fn configure(&self, params: Map<String, Value>, pointer: &str) -> Result<Configured> {
        (self.configure)(params.into(), pointer)
    }

    pub fn save(&self, model: &dyn Model) -> Result<SavedModel> {
        Ok(SavedModel {
            algorithm: self.name.to_owned(),
            format: self.format,
            bytes: model.save()?,
        })
    }
}

pub struct Registry(pub Vec<Algorithm>);

impl Registry {
    /// The algorithm that a request names at `pointer`.
    pub fn get(&self, name: &str, pointer: &str) -> Result<&Algorithm> {
        self.0.iter().find(|algorithm| algorithm.name == name).ok_or_else(|| {
            let hint = suggestion(name, self.0.iter().map(|algorithm| algorithm.name));
            Error::invalid(pointer, format!("There is no algorithm {}. {hint}", quoted(name)))
        })
    }

    pub fn load(&self, saved: &SavedModel) -> Result<Box<dyn Model>> {
        let algorithm = self.get(&saved.algorithm, "/algorithm")?;
        if saved.format > algorithm.format {
            return Err(Error::data("This model was saved by a newer release. Upgrade trainyard."));
        }
        (algorithm.load)(&saved.bytes)
    }
}
