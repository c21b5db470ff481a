//! A training request, checked against its table. Whatever can be refused before the fit is refused here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::chain::Recipe;
use super::goal::{Goal, Truth};
use super::policy::Policy;
use super::request::{ClassWeights, Method, Preprocess, TargetNames, Test};
use super::split::{Lineup, Split};
use super::{Metrics, Scoring, Train, features};
use crate::error::{Code, Error, Result, Warning, quoted};
use crate::ingest::conform;
use crate::learn::decision::Decision;
use crate::learn::{self, Calibration, Classes, Data, Inputs, Scale, Target, Task};
use crate::limits::Limits;
use crate::table::{Column, Table};

/// All that a model says about itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Description {
    pub algorithm: String,
    pub task: Task,
    pub target: Option<TargetNames>,
    pub features: Vec<String>,
    /// In rising order. Of two classes, the second is the positive one.
    pub classes: Option<Vec<Value>>,
    /// Every parameter. One that the fit chooses is null until the job has succeeded.
    pub params: Map<String, Value>,
    pub preprocess: Preprocess,
    pub test: Test,
    pub group: Option<String>,
    pub order_by: Option<String>,
    pub weight: Option<String>,
    pub class_weights: Option<ClassWeights>,
    pub calibration: Calibration,
    /// Null unless it is a classifier. What a rule found on its held-out rows is in the model's details.
    pub decision: Option<Decision>,
    pub seed: u64,
    /// Null until the job has succeeded.
    pub metrics: Option<Metrics>,
    pub warnings: Vec<Warning>,
}

pub struct Plan<'a> {
    pub description: Description,
    pub(super) recipe: Recipe,
    pub(super) policy: Option<Policy>,
    pub(super) table: &'a Table,
    pub(super) features: Vec<&'a Column>,
    pub(super) goal: Goal,
    pub(super) truth: Truth,
    group: Option<&'a Column>,
    order_by: Option<&'a Column>,
    /// A separate test set: the features, the targets, and the weights if it has them.
    pub(super) test_set: Option<(Table, Truth)>,
}

impl<'a> Plan<'a> {
    pub fn new(
        request: &Train,
        (table, test_table): (&'a Table, Option<&Table>),
        limits: &Limits,
    ) -> Result<Self> {
        let recipe = Recipe::new(request, limits)?;
        let algorithm = recipe.last.algorithm;
        let asked_method = request.test.asked_method()?;
        let targets = match &request.target {
            None => Vec::new(),
            Some(TargetNames::One(name)) => vec![table.position(name, "/target")?],
            Some(TargetNames::Several(names)) => features::positions(table, names, "/target")?,
        };
        let find = |name: &Option<String>, pointer| {
            name.as_ref().map(|name| table.position(name, pointer)).transpose()
        };
        let (group, order_by) =
            (find(&request.group, "/group")?, find(&request.order_by, "/order_by")?);
        let weight = find(&request.weight, "/weight")?;
        let reserved: Vec<usize> =
            targets.iter().copied().chain(group).chain(order_by).chain(weight).collect();

        let mut warnings = Vec::new();
        let column = |at: usize| &table.columns[at];
        let targets: Vec<&Column> = targets.into_iter().map(column).collect();
        let mut goal = Goal::new(algorithm, request.task, &targets, limits, &mut warnings)?;
        if recipe.last.learner.needs_classes() {
            goal = Goal::of_classes(algorithm.name, goal.task, &targets, limits)?;
        }
        let truth =
            goal.truth(&targets, table.rows, &mut warnings)?.weighed_by(weight.map(column))?;
        let classes = (goal.task == Task::Classification).then(|| goal.output_names());
        let policy = Policy::new(request, classes.as_deref(), &mut warnings)?;
        let features: Vec<&Column> = features::choose(
            (request.features.as_deref(), &request.exclude),
            table,
            &reserved,
            &mut warnings,
        )?
        .into_iter()
        .map(column)
        .collect();
        let names = |columns: &[&Column]| {
            columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
        };
        let usual_method = if goal.task.is_supervised() { Method::Holdout } else { Method::None };
        if request.preprocess.scale.is_none() && recipe.scale(None) == Scale::None {
            let message = r#"A radius was given, so it is taken in your own units and nothing is scaled. For one that a model chose, also send its "preprocess"."#;
            warnings.push(Warning::new("not_scaled", message));
        }
        // Assignments are matched to the table by position, and one weighted row can stand for most of the data.
        let needs_every_row = goal.task == Task::Clustering || weight.is_some();
        let description = Description {
            algorithm: algorithm.name.to_owned(),
            task: goal.task,
            target: match &names(&targets)[..] {
                [] => None,
                [name] => Some(TargetNames::One(name.clone())),
                several => Some(TargetNames::Several(several.to_vec())),
            },
            features: names(&features),
            classes,
            params: recipe.last.params.clone(),
            preprocess: Preprocess {
                scale: Some(recipe.scale(request.preprocess.scale)),
                ..request.preprocess.clone()
            },
            test: request.test.resolved(asked_method.unwrap_or(usual_method), needs_every_row),
            group: group.map(|at| column(at).name.clone()),
            order_by: order_by.map(|at| column(at).name.clone()),
            weight: weight.map(|at| column(at).name.clone()),
            class_weights: request.class_weights.clone(),
            calibration: request.calibration,
            decision: policy.as_ref().map(|policy| policy.decision.clone()),
            seed: request.seed,
            metrics: None,
            warnings,
        };
        let (group, order_by) = (group.map(column), order_by.map(column));
        let mut plan = Self {
            description,
            recipe,
            policy,
            table,
            features,
            goal,
            truth,
            group,
            order_by,
            test_set: None,
        };
        plan.test_set = test_table.map(|table| plan.read_test_set(table)).transpose()?;
        plan.check_splits(asked_method.is_some(), limits)?;
        Ok(plan)
    }

    /// About how many bytes the job needs at its peak.
    pub fn memory(&self) -> f64 {
        let shape = self.data(&self.truth.rows).shape();
        let tested = self.test_set.as_ref().map_or(shape.rows, |(table, _)| table.rows as f64);
        let scoring = 8.0 * tested * (4.0 * shape.outputs + 8.0);
        let test_inputs = self.test_set.as_ref().map_or(0.0, |_| 24.0 * tested * shape.inputs);
        self.table.memory() as f64 + self.recipe.memory(shape) + scoring + test_inputs
    }

    /// What to ask for instead, when there is not so much memory.
    pub fn smaller(&self) -> Option<&'static str> {
        self.recipe.last.learner.smaller()
    }

    /// The feature columns, without rows.
    pub(super) fn schema(&self) -> Table {
        let columns = self.features.iter().map(|column| column.select(&[])).collect();
        Table { rows: 0, columns, dialect: self.table.dialect.clone() }
    }

    pub(super) fn data<'b>(&'b self, rows: &'b [u32]) -> Data<'b> {
        let target =
            if self.goal.learns_from_target() { &self.truth.target } else { &Target::None };
        let Preprocess { scale, impute, .. } = self.description.preprocess;
        Data {
            inputs: Inputs { columns: &self.features, rows },
            target,
            classes: Classes { names: &self.truth.outputs, own: &[] },
            weights: &self.truth.weights,
            preprocess: learn::Preprocess { scale: scale.unwrap_or_default(), impute },
        }
    }

    fn lineup<'b>(&'b self, rows: &'b [u32]) -> Result<Lineup<'b>> {
        Lineup::new(
            rows,
            self.data(&[]).target.codes(),
            self.group,
            self.order_by,
            self.description.seed,
        )
    }

    /// The splits of training `rows` on which a calibration or a decision rule is set.
    pub(super) fn policy_splits(&self, rows: &[u32]) -> Result<Vec<Split>> {
        let splits = |policy: &Policy| policy.splits(&self.data(rows), || self.lineup(rows));
        self.policy.as_ref().map_or(Ok(Vec::new()), splits)
    }

    /// The splits to score on, made one at a time. There are none unless the method splits the table.
    pub(super) fn splits(&self) -> Result<Box<dyn ExactSizeIterator<Item = Split> + '_>> {
        let Test { fraction, folds, .. } = self.description.test;
        if fraction.is_none() && folds.is_none() {
            return Ok(Box::new(std::iter::empty()));
        }
        let lineup = self.lineup(&self.truth.rows)?;
        match folds {
            None => Ok(Box::new(fraction.map(|fraction| lineup.holdout(fraction)).into_iter())),
            Some(folds) if folds <= lineup.most_folds() => {
                Ok(Box::new((0..folds).map(move |at| lineup.fold(at, folds))))
            }
            Some(folds) => {
                let detail = format!(
                    "These rows allow at most {} folds, not {folds}. Lower `folds`.",
                    lineup.most_folds()
                );
                Err(Error::invalid("/test/folds", detail))
            }
        }
    }

    fn read_test_set(&mut self, table: &Table) -> Result<(Table, Truth)> {
        let blame = |error: Error| {
            Error::invalid("/test/dataset", format!("The test dataset does not fit. {error}"))
        };
        let weight =
            self.description.weight.clone().filter(|name| table.position(name, "").is_ok());
        if self.description.weight.is_some() && weight.is_none() {
            let message = "The test dataset has no `weight` column, so its rows count alike.";
            self.description.warnings.push(Warning::new("not_weighted", message));
        }
        let scoring = Scoring { weight, ..Scoring::default() };
        let table = conform(table, &scoring.columns(&self.schema(), &self.goal)?).map_err(blame)?;
        let truth = scoring
            .truth(&table, self.features.len(), &self.goal, &mut self.description.warnings)
            .map_err(blame)?;
        Ok((table, truth))
    }

    fn check_splits(&mut self, was_asked: bool, limits: &Limits) -> Result<()> {
        let folds = self.description.test.folds;
        if matches!(self.goal.task, Task::Clustering | Task::Transform) && folds.is_some() {
            let detail = "Each fold would find clusters or components of its own, so these tasks take no `kfold`. Use `holdout`.";
            return Err(Error::invalid("/test/method", detail));
        }
        self.check_rows(&self.truth.rows, "the table")?;
        self.check_fits(limits.max_fits)?;
        // The first split is the one with the fewest training rows.
        let Some(split) = self.splits()?.next() else { return Ok(()) };
        if self.order_by.is_some()
            && self.group.is_some()
            && 2 * split.train.len() < split.test.len().max(1)
        {
            let detail = "The groups overlap in time, so no split keeps both them and the order. Send only `group` or only `order_by`.";
            return Err(Error::invalid("/order_by", detail));
        }
        match (split.test.is_empty(), was_asked) {
            (false, _) => self.check_rows(&split.train, "the training part of the split"),
            (true, true) => {
                let detail = r#"Too few rows or groups to hold any out. Raise `fraction`, or send "test": {"method": "none"}."#;
                Err(Error::invalid("/test/fraction", detail))
            }
            (true, false) => {
                self.description.test = Test::default().resolved(Method::None, false);
                let message =
                    "There are too few rows or groups to hold any out, so the model is not tested.";
                self.description.warnings.push(Warning::new("not_tested", message));
                Ok(())
            }
        }
    }

    fn check_fits(&self, most: usize) -> Result<()> {
        let Test { folds, refit, .. } = self.description.test;
        let each = self.recipe.fits(self.data(&self.truth.rows).shape())
            * self.policy.as_ref().map_or(1, Policy::most_fits) as f64;
        let all = each * (folds.unwrap_or(1) as f64 + f64::from(refit == Some(true)));
        if all <= most as f64 {
            return Ok(());
        }
        let (pointer, way_out) = match folds {
            Some(_) if 3.0 * each <= most as f64 => ("/test/folds", "Lower `folds`."),
            _ => ("/algorithm", "Merge classes, or train the nested learner by itself."),
        };
        let detail = format!(
            "This request could take {all} fits, and the limit is {most} (--max-fits). {way_out}"
        );
        Err(Error::new(Code::LimitExceeded, detail).at_pointer(pointer))
    }

    fn check_rows(&self, rows: &[u32], what: &str) -> Result<()> {
        let data = self.data(rows);
        if let Target::Classes { codes, .. } = data.target
            && rows.iter().all(|&row| codes[row as usize] == codes[rows[0] as usize])
        {
            let class = quoted(&self.goal.class(codes[rows[0] as usize] as usize).to_string());
            let detail = format!(
                "Classification needs at least two classes, and {what} has only the class {class}."
            );
            return Err(Error::invalid("/target", detail));
        }
        self.recipe.check(&data)?;
        self.policy_splits(rows)?
            .iter()
            .try_for_each(|split| self.recipe.check(&self.data(&split.train)))
    }
}
