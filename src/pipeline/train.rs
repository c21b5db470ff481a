//! Carries out a plan: fits, and scores on rows that the fit has not seen.

use ndarray::{Array1, Array2};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::goal::Truth;
use super::scoring::Exam;
use super::split::Split;
use super::{Description, Plan, Predictor};
use crate::error::{Error, Result};
use crate::learn::decision::Labelled;
use crate::learn::metrics::Scores;
use crate::learn::{Data, FitCtx, Inputs, Monitor, Output, Target, Task};
use crate::math::random::sample;
use crate::math::{argmax, normalise};

const TRAIN_SAMPLE: usize = 2000;
/// The share of a fit's progress that comes before its scoring.
const FITTING: f64 = 0.95;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Metrics {
    /// On at most 2,000 sampled training rows; for a clusterer, on all of them.
    pub train: Scores,
    /// On rows that the fit had not seen. With `kfold`, on the answers of all folds together.
    pub test: Option<Scores>,
    /// What always answering the majority class or the mean scores on the test rows, or else on the training rows.
    pub baseline: Option<Scores>,
}

impl Metrics {
    /// The single numbers by which models are compared. A supervised model's scores on its own rows would flatter it, so they are none.
    pub fn headline(&self) -> serde_json::Map<String, serde_json::Value> {
        let is_supervised = matches!(self.train, Scores::Classification(_) | Scores::Regression(_));
        let scores = self.test.as_ref().or((!is_supervised).then_some(&self.train));
        let mut all = scores
            .and_then(|scores| serde_json::json!(scores).as_object().cloned())
            .unwrap_or_default();
        all.retain(|name, value| value.is_f64() && Scores::names().contains(name));
        all
    }
}

pub struct Trained {
    pub description: Description,
    pub predictor: Predictor,
}

/// Answers for rows, beside the baseline's for the same rows.
#[derive(Default)]
struct Answered {
    rows: Vec<u32>,
    outputs: Vec<Output>,
    baselines: Vec<Output>,
}

impl Plan<'_> {
    pub fn run(self, monitor: &Monitor) -> Result<Trained> {
        let ctx = monitor.context(self.description.seed);
        let splits = self.splits()?;
        let split_count = splits.len();
        let fits_all = split_count == 0 || self.description.test.refit == Some(true);
        let fit_count = split_count + usize::from(fits_all);

        let (mut tested, mut served) = (Answered::default(), None);
        for (index, Split { train, test }) in splits.enumerate() {
            let ctx = ctx.nth(index, fit_count);
            let is_served = index + 1 == fit_count;
            let model = self.fit(&train, &if is_served { ctx } else { ctx.fold(index + 1) })?;
            // A fold's own majority leans away from the rows that it leaves out, and would score below chance.
            let seen = if split_count > 1 && self.description.order_by.is_none() {
                &self.truth.rows
            } else {
                &train
            };
            self.add_answers(
                &mut tested,
                &model,
                seen,
                Inputs { columns: &self.features, rows: &test },
                &ctx,
            )?;
            served = is_served.then_some((model, train));
        }
        let (model, rows) = match served {
            Some(served) => served,
            None => (
                self.fit(&self.truth.rows, &ctx.nth(split_count, fit_count))?,
                self.truth.rows.clone(),
            ),
        };

        let (mut columns, mut truth) = (self.features.clone(), &self.truth);
        if let Some((table, test_truth)) = &self.test_set {
            (columns, truth) = (table.columns[..columns.len()].iter().collect(), test_truth);
            self.add_answers(
                &mut tested,
                &model,
                &rows,
                Inputs { columns: &columns, rows: &truth.rows },
                &ctx,
            )?;
        }
        let (mut test, baseline) = tested.scores(&model, &columns, (truth, true))?.unzip();
        // They would swell every list of models.
        let curves = match &mut test {
            Some(Scores::Classification(scores)) => std::mem::take(&mut scores.curves),
            _ => Vec::new(),
        };
        let (train, train_baseline) = self.training_scores(&model, &rows, &ctx)?;

        let (schema, mut description) = (self.schema(), self.description);
        description.metrics =
            Some(Metrics { train, test, baseline: baseline.unwrap_or(train_baseline) });
        description.params = model.last.params.clone();
        if let Some((asked, extract)) =
            description.preprocess.extract.as_mut().zip(model.extract.as_ref())
        {
            asked.params = extract.params.clone();
        }
        description.warnings.extend(monitor.warnings());
        let trained_on = Inputs { columns: &self.features, rows: &rows };
        let predictor = Predictor::new(schema, &trained_on, self.goal, model, curves);
        Ok(Trained { description, predictor })
    }

    fn fit(&self, rows: &[u32], ctx: &FitCtx) -> Result<Chain> {
        let (data, splits, fitting) =
            (self.data(rows), self.policy_splits(rows)?, ctx.part(0.0..FITTING));
        let Some(policy) = &self.policy else { return self.recipe.fit(&data, &fitting) };
        let fits = splits.len() + usize::from(!policy.serves_last_fit());
        let (mut held, mut served) = (Answered::default(), None);
        for (index, Split { train, test }) in splits.into_iter().enumerate() {
            let ctx = fitting.nth(index, fits);
            let model = self.recipe.fit(
                &self.data(&train),
                &if policy.serves_last_fit() { ctx } else { ctx.trial() },
            )?;
            held.outputs.push(model.answer(&self.data(&test).inputs, &ctx.trial())?.output);
            held.rows.extend(test);
            served = policy.serves_last_fit().then_some(model);
        }
        let model =
            served.map_or_else(|| self.recipe.fit(&data, &fitting.nth(fits - 1, fits)), Ok)?;
        let labelled = Output::joined(held.outputs).map(|output| Labelled {
            probabilities: output.into_matrix(),
            codes: self.data(&held.rows).targets().codes().unwrap_or_default().to_vec(),
            weights: self.truth.weights.select(&held.rows),
        });
        Ok(Chain { judge: Some(policy.fit(&data, labelled, &ctx.part(FITTING..1.0))?), ..model })
    }

    /// Asks `model` about `inputs`, and a baseline that knows the rows `seen`.
    fn add_answers(
        &self,
        answers: &mut Answered,
        model: &Chain,
        seen: &[u32],
        inputs: Inputs,
        ctx: &FitCtx,
    ) -> Result<()> {
        answers.rows.extend(inputs.rows);
        answers.outputs.push(model.answer(&inputs, &ctx.trial())?.output);
        answers.baselines.extend(baseline(self.goal.task, &self.data(seen), inputs.rows.len()));
        Ok(())
    }

    fn training_scores(
        &self,
        model: &Chain,
        rows: &[u32],
        ctx: &FitCtx,
    ) -> Result<(Scores, Option<Scores>)> {
        if let Some(clustering) = model.last.clustering() {
            let labels = self.truth.target.select(rows);
            return Ok((Scores::Clustering(clustering.training_scores(&labels)), None));
        }
        let sampled: Vec<u32> = sample(&mut ctx.random(), rows.len(), TRAIN_SAMPLE)
            .into_iter()
            .map(|at| rows[at])
            .collect();
        let mut answers = Answered::default();
        self.add_answers(
            &mut answers,
            model,
            rows,
            Inputs { columns: &self.features, rows: &sampled },
            ctx,
        )?;
        answers
            .scores(model, &self.features, (&self.truth, false))?
            .ok_or_else(|| Error::internal("no training rows"))
    }
}

impl Answered {
    /// The scores of the answers and of the baseline, if there are any answers.
    fn scores(
        self,
        model: &Chain,
        columns: &[&crate::table::Column],
        (truth, with_curves): (&Truth, bool),
    ) -> Result<Option<(Scores, Option<Scores>)>> {
        let inputs = Inputs { columns, rows: &self.rows };
        let score = |outputs, with_curves| {
            let exam = Exam { model, decider: model.decider(), inputs, truth, with_curves };
            Output::joined(outputs).map(|output| exam.score(output)).transpose()
        };
        let baseline = score(self.baselines, false)?;
        Ok(score(self.outputs, with_curves)?.map(|scores| (scores, baseline)))
    }
}

/// For `count` rows, the answer of someone who knows only the `seen` targets.
fn baseline(task: Task, seen: &Data, count: usize) -> Option<Output> {
    let repeated =
        |answer: Array1<f64>| Array2::from_shape_fn((count, answer.len()), |(_, at)| answer[at]);
    if task == Task::Classification {
        let mut shares = seen.class_sizes();
        normalise(&mut shares);
        let classes = vec![argmax(&shares) as u32; count];
        return Some(Output::Decided(repeated(shares.into()), classes));
    }
    let Target::Numbers(values) = seen.targets() else { return None };
    Some(Output::Numbers(repeated(seen.row_weights().means(&values))))
}
