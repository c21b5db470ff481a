//! Whether a table's classes can be parted, and by what: a plane, a curved surface, or nothing.

mod evidence;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::evidence::{Neighbors, Pair, Study, Verdict};
use super::features;
use super::goal::Goal;
use crate::algorithms::advice;
use crate::checked::with_commas;
use crate::error::{Code, Error, Result, Warning};
use crate::learn::{Classes, Data, FitCtx, Inputs, Preprocess, Shape, Task, Weights};
use crate::limits::Limits;
use crate::table::Table;

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Question {
    /// The column of classes.
    target: String,
    /// Column names with commas between. Default: every column but the target, identifiers and free text.
    features: Option<String>,
    /// Columns to leave out, with commas between.
    exclude: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Separability {
    /// The worst of the pairs'.
    verdict: Verdict,
    /// What kind of model to try.
    advice: &'static str,
    target: String,
    features: Vec<String>,
    classes: Vec<Value>,
    rows: usize,
    #[serde(flatten)]
    neighbors: Neighbors,
    pairs: Vec<Pair>,
    warnings: Vec<Warning>,
}

impl Question {
    /// `borrow` hears how many bytes the work needs, and may refuse.
    pub fn answer<L>(
        &self,
        table: &Table,
        limits: &Limits,
        borrow: impl FnOnce(f64) -> Result<L>,
        ctx: &FitCtx,
    ) -> Result<Separability> {
        if self.target.is_empty() {
            return Err(Error::new(
                Code::InvalidRequest,
                "`target` is required: add `?target=` and the column of classes.",
            ));
        }
        let (mut warnings, at) = (Vec::new(), table.position(&self.target, "/target")?);
        let target = [&table.columns[at]];
        let goal = Goal::of_classes("separability", Task::Classification, &target, limits)?;
        let truth = goal.truth(&target, table.rows, &mut warnings)?;
        let [named, excluded] =
            [&self.features, &self.exclude].map(|names| with_commas(names.as_deref()));
        let chosen = features::choose(
            (named.as_deref(), &excluded.unwrap_or_default()),
            table,
            &[at],
            &mut warnings,
        )?;
        let columns = Vec::from_iter(chosen.into_iter().map(|at| &table.columns[at]));
        let data = Data {
            inputs: Inputs { columns: &columns, rows: &truth.rows },
            target: &truth.target,
            classes: Classes { names: &truth.outputs, own: &[] },
            weights: Weights::EQUAL,
            preprocess: Preprocess::default(),
        };
        let (Shape { rows, inputs, .. }, count) =
            (data.shape(), truth.outputs.len() * (truth.outputs.len() - 1) / 2);
        check_pairs(count, limits)?;
        let _loan =
            borrow(inputs * (64.0 * rows + 200.0 * inputs.min(rows) + 100.0 * count as f64))?;

        let study = Study::new(&data, ctx);
        let pairs = study.pairs(&mut warnings)?;
        let verdict = pairs.iter().map(|pair| pair.verdict).max().unwrap_or(Verdict::Linear);
        Ok(Separability {
            verdict,
            advice: advice(verdict == Verdict::Overlapping, pairs.iter().any(Pair::is_curved)),
            target: target[0].name.clone(),
            features: columns.iter().map(|column| column.name.clone()).collect(),
            classes: truth.outputs.clone(),
            rows: truth.rows.len(),
            neighbors: study.neighbors(&mut warnings)?,
            pairs,
            warnings,
        })
    }
}

fn check_pairs(pairs: usize, limits: &Limits) -> Result<()> {
    if pairs == 0 {
        return Err(Error::data("The target has only one class, so there is nothing to part."));
    }
    if pairs > limits.max_fits {
        let detail = format!(
            "There are {pairs} pairs of classes, and the limit is {} (--max-fits). Merge classes.",
            limits.max_fits
        );
        return Err(Error::new(Code::LimitExceeded, detail));
    }
    Ok(())
}
