//! A learner, and the transform that `preprocess.extract` may put in front of it.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Train;
use super::policy::Judge;
use crate::algorithms::{Nested, REGISTRY};
use crate::error::{Code, Error, Result};
use crate::learn::decision::Decider;
use crate::learn::{
    Answers, Configured, Data, FitCtx, Fitted, Footprint, Inputs, Model, Names, Output, Preprocess,
    Projection, Scale, Shape, Task, Weights,
};
use crate::limits::Limits;
use crate::table::{Column, Kind, Numbers, Values};

const MOST_STAND_INS: usize = 32;

pub struct Recipe {
    extract: Option<Configured>,
    pub last: Configured,
}

#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub extract: Option<Fitted>,
    pub last: Fitted,
    /// A classifier has one, once its fit is done.
    pub judge: Option<Judge>,
}

impl Recipe {
    pub fn new(request: &Train, limits: &Limits) -> Result<Self> {
        let depth = Nested::depth(&request.params);
        if depth > limits.max_nesting {
            let detail = format!(
                "{depth} learners are nested in each other, and the limit is {} (--max-nesting). Leave one out.",
                limits.max_nesting
            );
            return Err(Error::new(Code::LimitExceeded, detail).at_pointer("/params"));
        }
        let algorithm = REGISTRY.get(&request.algorithm, "/algorithm")?;
        let extract = request.preprocess.extract.as_ref();
        Ok(Self {
            last: algorithm.configure(request.params.clone(), "")?,
            extract: extract
                .map(|x| x.configure("/preprocess/extract", Task::Transform))
                .transpose()?,
        })
    }

    pub fn scale(&self, asked: Option<Scale>) -> Scale {
        asked.unwrap_or_else(|| self.last.learner.usual_scale())
    }

    pub fn check(&self, data: &Data) -> Result<()> {
        let Some(extract) = &self.extract else { return self.last.check(data) };
        extract.check(&for_extract(extract, data))?;
        // The components are not known yet. Row numbers stand in, and the fit checks again.
        let check = |width: usize| {
            let stand_ins = Array2::from_shape_fn((data.rows(), width), |(row, _)| row as f64);
            with_components(data, &stand_ins, |data| self.last.check(data))
        };
        match extract.learner.components() {
            Some(count) => check(count),
            None => check(1).or_else(|_| check(MOST_STAND_INS.min(data.shape().inputs as usize))),
        }
    }

    pub fn memory(&self, shape: Shape) -> f64 {
        let Some(extract) = &self.extract else { return self.last.learner.memory(shape) };
        let inputs = extract.learner.components().map_or(shape.inputs, |count| count as f64);
        let last = self.last.learner.memory(Shape { inputs, ..shape }) + 16.0 * shape.rows * inputs;
        last.max(extract.learner.memory(shape))
    }

    pub fn fits(&self, shape: Shape) -> f64 {
        self.extract.iter().chain([&self.last]).map(|part| part.learner.fits(shape)).sum()
    }

    pub fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Chain> {
        let Some(extract) = &self.extract else {
            return Ok(Chain { extract: None, last: self.last.fit(data, ctx)?, judge: None });
        };
        let extract = extract.fit(&for_extract(extract, data), &ctx.part(0.0..0.2).unrecorded())?;
        let components = extract.predict(&data.inputs, ctx)?.output.into_matrix();
        let last = with_components(data, &components, |x| self.last.fit(x, &ctx.part(0.2..1.0)))?;
        Ok(Chain { extract: Some(extract), last, judge: None })
    }
}

/// A transform that cannot weigh rows does not keep the learner after it from doing so.
fn for_extract<'a>(extract: &Configured, data: &Data<'a>) -> Data<'a> {
    Data {
        weights: if extract.algorithm.takes_weights { data.weights } else { Weights::EQUAL },
        ..*data
    }
}

/// Gives `learn` the `components` of the rows of `data` as its features.
fn with_components<T>(data: &Data, components: &Array2<f64>, learn: impl FnOnce(&Data) -> T) -> T {
    let columns = component_columns(components, data.inputs.rows);
    let inputs = Inputs { columns: &columns.iter().collect::<Vec<_>>(), ..data.inputs };
    // Scaling them anew would make the faintest component count as much as the first.
    learn(&Data {
        inputs,
        preprocess: Preprocess { scale: Scale::None, ..data.preprocess },
        ..*data
    })
}

/// Columns in which each of `rows` has its components, so that rows keep their numbers.
fn component_columns(components: &Array2<f64>, rows: &[u32]) -> Vec<Column> {
    let mut cells = vec![f64::NAN; rows.iter().max().map_or(0, |&last| last as usize + 1)];
    let column = |at| {
        rows.iter().zip(components.column(at)).for_each(|(&row, &x)| cells[row as usize] = x);
        let values = Values::Numbers(Numbers::pack(&cells));
        Column { name: Projection::component_name(at), kind: Kind::Number, values }
    };
    (0..components.ncols()).map(column).collect()
}

impl Chain {
    /// Gives `ask` what the last model knows `inputs` as.
    pub fn through<T>(
        &self,
        inputs: &Inputs,
        ctx: &FitCtx,
        ask: impl FnOnce(&Inputs) -> T,
    ) -> Result<T> {
        let Some(extract) = &self.extract else { return Ok(ask(inputs)) };
        let components = extract.predict(inputs, ctx)?.output.into_matrix();
        let columns = component_columns(&components, inputs.rows);
        Ok(ask(&Inputs { columns: &columns.iter().collect::<Vec<_>>(), ..*inputs }))
    }

    /// The columns that the last model learned from, without rows.
    pub fn last_features<'a>(&self, features: &'a [Column]) -> Cow<'a, [Column]> {
        match self.extract.as_ref().and_then(|extract| extract.projection()) {
            Some(projection) => {
                component_columns(&Array2::zeros((0, projection.width())), &[]).into()
            }
            None => features.into(),
        }
    }

    pub fn decider(&self) -> Option<&Decider> {
        self.judge.as_ref().map(|judge| &judge.decider)
    }

    pub fn answer(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        self.answer_by((&*self.last, self.decider()), inputs, ctx)
    }

    /// With `last` and `decider` in the places of its own. Every answer passes here, so none is ever NaN or infinite.
    pub fn answer_by(
        &self,
        (last, decider): (&dyn Model, Option<&Decider>),
        inputs: &Inputs,
        ctx: &FitCtx,
    ) -> Result<Answers> {
        let answers = self.through(inputs, ctx, |inputs| last.predict(inputs, ctx))??;
        if let Some(at) = answers.output.first_not_finite() {
            return Err(Error::data(format!(
                "The answer for row {} overflows. Check the row's values and their units.",
                inputs.rows[at] + 1
            )));
        }
        let Some((judge, decider)) = self.judge.as_ref().zip(decider) else { return Ok(answers) };
        let mut probabilities = answers.output.into_matrix();
        judge.adjust(&mut probabilities);
        let classes = decider.decide(&probabilities);
        Ok(Answers { output: Output::Decided(probabilities, classes), ..answers })
    }

    pub fn footprint(&self) -> Footprint {
        let all: Footprint = self.extract.iter().chain([&self.last]).map(|x| x.footprint()).sum();
        let extracted = self.extract.as_ref().map_or(0, |x| x.footprint().bytes_per_row);
        Footprint { bytes_per_row: all.bytes_per_row + extracted, ..all }
    }

    pub fn details(&self, names: &Names) -> Result<Value> {
        let features = self.last_features(names.features);
        let mut details = self.last.details(&Names { features: &features, ..*names })?;
        if let Some(extract) = &self.extract {
            details["extract"] = extract.describe(names)?;
        }
        for (name, found) in self.judge.iter().flat_map(|judge| &judge.findings) {
            details[name] = found.clone();
        }
        Ok(details)
    }
}
