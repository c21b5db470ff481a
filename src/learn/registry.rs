//! Algorithms by name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::context::Choices;
use super::{Data, FitCtx, Learner, Model, Names, Task};
use crate::error::{Error, Result, quoted, suggestion};
use crate::{checked, codec};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Algorithm {
    pub name: &'static str,
    pub tasks: &'static [Task],
    pub summary: String,
    /// A JSON Schema of the parameters, with their defaults and ranges.
    pub params: Value,
    /// Whether a training request may name a `weight` column.
    pub takes_weights: bool,
    /// The version of the stored model's layout.
    #[serde(skip)]
    format: u32,
    #[serde(skip)]
    configure: fn(Params) -> Result<Checked>,
    #[serde(skip)]
    load: fn(&[u8]) -> Result<Box<dyn Model>>,
}

type Params = Map<String, Value>;
type Checked = (Box<dyn Learner>, Params);

/// An algorithm with checked parameters, and where the request names it.
pub struct Configured {
    pub algorithm: &'static Algorithm,
    pub learner: Box<dyn Learner>,
    /// Every parameter, with null for those that the fit will choose.
    pub params: Params,
    pointer: String,
}

/// A model, and what made it.
pub struct Fitted {
    algorithm: &'static Algorithm,
    /// Every parameter, with those that the fit chose.
    pub params: Params,
    model: Box<dyn Model>,
}

/// A model's bytes, and who can read them.
#[derive(Serialize, Deserialize)]
pub struct SavedModel {
    algorithm: String,
    format: u32,
    params: Params,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl Algorithm {
    /// `P` holds the parameters, and its doc comment is the summary. Its fit gives an `M`.
    pub fn new<P, M>(name: &'static str, tasks: &'static [Task], format: u32) -> Self
    where
        P: Learner + Default + Serialize + DeserializeOwned + JsonSchema + 'static,
        M: Model + DeserializeOwned + 'static,
    {
        let mut params = checked::schema_of::<P>();
        params["title"] = name.into();
        Self {
            name,
            tasks,
            summary: params["description"].as_str().unwrap_or_default().replace('\n', " "),
            params,
            takes_weights: P::default().takes_weights(),
            format,
            configure: |params| {
                let learner: P = checked::from_json(params.into(), "/params")?;
                let params = serde_json::to_value(&learner).and_then(serde_json::from_value);
                Ok((Box::new(learner), params.map_err(Error::internal)?))
            },
            load: |bytes| Ok(Box::new(codec::decode::<M>(bytes)?)),
        }
    }

    /// Checks `params`, which belong to the object at `pointer` in the request.
    pub fn configure(&'static self, params: Params, pointer: &str) -> Result<Configured> {
        let (learner, params) = (self.configure)(params).map_err(|error| error.within(pointer))?;
        Ok(Configured { algorithm: self, learner, params, pointer: pointer.to_owned() })
    }
}

impl Configured {
    pub fn check(&self, data: &Data) -> Result<()> {
        if !data.weights.are_equal() && !self.algorithm.takes_weights {
            let detail = format!(
                "`{}` cannot weigh rows. Remove `weight`, or use an algorithm for which `GET /v1/algorithms` shows `takes_weights`.",
                self.algorithm.name
            );
            return Err(Error::invalid("/weight", detail));
        }
        self.learner.check(data).map_err(|error| error.within(&self.pointer))
    }

    pub fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Fitted> {
        self.check(data)?;
        let choices = Choices::new(self.params.clone());
        let model = self.learner.fit(data, &ctx.choosing_into(&choices));
        let model = model.map_err(|error| error.within(&self.pointer))?;
        ctx.advance(1, 1)?;
        Ok(Fitted { algorithm: self.algorithm, params: choices.into_inner(), model })
    }
}

impl Fitted {
    /// How a model that is part of another shows in its details.
    pub fn describe(&self, names: &Names) -> Result<Value> {
        let (algorithm, details) = (self.algorithm.name, self.details(names)?);
        Ok(serde_json::json!({"algorithm": algorithm, "params": self.params, "details": details}))
    }
}

impl std::ops::Deref for Fitted {
    type Target = dyn Model;

    fn deref(&self) -> &Self::Target {
        &*self.model
    }
}

impl Serialize for Fitted {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let saved = SavedModel {
            algorithm: self.algorithm.name.to_owned(),
            format: self.algorithm.format,
            params: self.params.clone(),
            bytes: self.model.save().map_err(serde::ser::Error::custom)?,
        };
        saved.serialize(to)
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

    pub fn load(&'static self, saved: SavedModel) -> Result<Fitted> {
        let algorithm = self.get(&saved.algorithm, "/algorithm")?;
        if saved.format > algorithm.format {
            return Err(Error::data("This model was saved by a newer release. Upgrade trainyard."));
        }
        Ok(Fitted { algorithm, params: saved.params, model: (algorithm.load)(&saved.bytes)? })
    }
}
