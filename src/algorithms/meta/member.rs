//! One of the models inside another. It knows only some of the rows, classes and columns.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::Result;
use crate::learn::{
    Answers, Classes, Configured, Data, FitCtx, Fitted, Footprint, Inputs, Names, Output, Target,
};
use crate::table::Column;

/// What a member is to learn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scope {
    /// The classes that make up each of its own. Empty unless it is a classifier.
    pub groups: Vec<Vec<usize>>,
    /// The positions of its features, unless it has all.
    pub columns: Option<Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub scope: Scope,
    pub rows: usize,
    /// Where there is only one class, nothing is to be learned.
    model: Option<Fitted>,
}

impl Scope {
    /// All columns, and each class that occurs in `data` by itself.
    pub fn of(data: &Data) -> Self {
        let classes =
            data.rows_by_class().into_iter().enumerate().filter(|class| !class.1.is_empty());
        Self { groups: classes.map(|class| vec![class.0]).collect(), columns: None }
    }

    pub fn with_columns(self, columns: Option<Vec<usize>>) -> Self {
        Self { columns, ..self }
    }

    /// For each of `count` classes, the group that holds it.
    pub fn group_of_each(&self, count: usize) -> Vec<usize> {
        let mut groups = vec![0; count];
        for (group, classes) in self.groups.iter().enumerate() {
            classes.iter().for_each(|&class| groups[class] = group);
        }
        groups
    }

    fn pick<T: Clone>(&self, all: &[T]) -> Vec<T> {
        self.columns
            .as_ref()
            .map_or_else(|| all.to_vec(), |own| own.iter().map(|&at| all[at].clone()).collect())
    }

    /// Gives `learn` what is within this scope of `data`.
    fn narrow<T>(&self, data: &Data, learn: impl FnOnce(&Data) -> T) -> T {
        let inputs = Inputs { columns: &self.pick(data.inputs.columns), ..data.inputs };
        let Target::Classes { codes, count } = data.target else {
            return learn(&Data { inputs, ..*data });
        };
        let (groups, mut own) = (self.group_of_each(*count), vec![0; codes.len()]);
        inputs
            .rows
            .iter()
            .for_each(|&row| own[row as usize] = groups[codes[row as usize] as usize] as u32);
        let group = |class| {
            data.classes
                .own_class(class)
                .filter(|&own| self.groups.get(groups[own]).is_some_and(|x| x.contains(&own)))
                .map(|own| groups[own])
        };
        learn(&Data {
            inputs,
            classes: Classes {
                own: &Vec::from_iter((0..data.classes.names.len()).map(group)),
                ..data.classes
            },
            target: &Target::Classes { codes: own, count: self.groups.len() },
            ..*data
        })
    }

    pub fn check(&self, base: &Configured, data: &Data) -> Result<()> {
        if self.groups.len() == 1 { Ok(()) } else { self.narrow(data, |data| base.check(data)) }
    }

    pub fn fit(self, base: &Configured, data: &Data, ctx: &FitCtx) -> Result<Member> {
        let model = (self.groups.len() != 1).then(|| self.narrow(data, |data| base.fit(data, ctx)));
        Ok(Member { scope: self, rows: data.rows(), model: model.transpose()? })
    }
}

impl Member {
    /// Probabilities have a column for each group.
    pub fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        ctx.keep_going()?;
        match &self.model {
            Some(model) => {
                model.predict(&Inputs { columns: &self.scope.pick(inputs.columns), ..*inputs }, ctx)
            }
            None => Ok(Output::Probabilities(Array2::ones((inputs.rows.len(), 1))).into()),
        }
    }

    /// Whether, as a clusterer, it can give a new row a cluster that no training row has, or none.
    pub fn has_gaps(&self) -> bool {
        self.model.as_ref().and_then(|model| model.clustering()).is_some_and(|x| x.has_gaps())
    }

    pub fn keeps_rows(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.keeps_rows())
    }

    pub fn footprint(&self) -> Footprint {
        self.model.as_ref().map(|model| model.footprint()).unwrap_or_default()
    }

    /// Adds to `description`, which is an object.
    pub fn describe(&self, mut description: Value, names: &Names) -> Result<Value> {
        let name = |group: &Vec<usize>| match group[..] {
            [class] => names.outputs[class].clone(),
            _ => group.iter().map(|&class| names.outputs[class].clone()).collect(),
        };
        let (groups, features): (Vec<Value>, Vec<Column>) =
            (self.scope.groups.iter().map(name).collect(), self.scope.pick(names.features));
        description["rows"] = self.rows.into();
        if !groups.is_empty() {
            description["classes"] = json!(groups);
        }
        if self.scope.columns.is_some() {
            description["features"] = features.iter().map(|column| column.name.clone()).collect();
        }
        let names = Names {
            features: &features,
            outputs: if groups.is_empty() { names.outputs } else { &groups },
        };
        description["model"] =
            json!(self.model.as_ref().map(|model| model.describe(&names)).transpose()?);
        Ok(description)
    }
}
