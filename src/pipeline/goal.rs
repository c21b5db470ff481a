//! What a model is for: its task, its target columns and its classes.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Code, Error, Result, Warning, listed, quoted};
use crate::ingest::looks_like_classes;
use crate::learn::{Algorithm, Target, Task, Weights, class_text};
use crate::limits::Limits;
use crate::table::{Cell, Column, Kind, MISSING};

#[derive(Clone, Serialize, Deserialize)]
pub struct Goal {
    pub task: Task,
    /// The target columns, without rows. A clusterer may have one, to be compared with.
    pub columns: Vec<Column>,
    /// The key of each class in the target column, in rising order.
    classes: Vec<f64>,
}

/// The right answers for some rows.
pub struct Truth {
    pub target: Target,
    /// The rows that can be learned from or scored.
    pub rows: Vec<u32>,
    /// For every row.
    pub weights: Weights,
    /// The model's classes and then any others that occur, or the names of the numeric targets.
    pub outputs: Vec<Value>,
}

impl Goal {
    pub fn new(
        algorithm: &Algorithm,
        asked: Option<Task>,
        targets: &[&Column],
        limits: &Limits,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let keys = if let [target] = targets { target.distinct_keys() } else { Vec::new() };
        let task = choose_task(algorithm, asked, targets, &keys, warnings)?;
        let refuse = |detail: String| Err(Error::invalid("/target", detail));
        match (task, targets) {
            (Task::Clustering, [target]) if keys.iter().any(|key| key.fract() != 0.0) => {
                let message = format!(
                    "{} holds quantities, and each of its {} values counts as a label to compare the clusters with. To leave it out, use `exclude`.",
                    quoted(&target.name),
                    keys.len()
                );
                warnings.push(Warning::new("quantities_as_labels", message));
            }
            (Task::Clustering, [] | [_]) => {}
            (Task::Transform | Task::Density, [] | [_]) => {
                return Ok(Self { task, columns: Vec::new(), classes: Vec::new() });
            }
            (_, []) => {
                return refuse(format!(
                    "`{}` needs a `target`: the column to predict.",
                    algorithm.name
                ));
            }
            (Task::Regression, _) => {
                if let Some(column) = targets.iter().find(|column| column.kind != Kind::Number) {
                    let name = quoted(&column.name);
                    return refuse(format!(
                        "Regression needs numbers, and {name} holds none. Classify it by itself."
                    ));
                }
            }
            (_, [target]) => check_class_count(target, keys.len(), limits)?,
            _ => {
                return refuse(format!(
                    "Only regression takes several targets. Name one for {task}."
                ));
            }
        }
        let columns = targets.iter().map(|column| column.select(&[])).collect();
        Ok(Self {
            task,
            columns,
            classes: if task == Task::Classification { keys } else { Vec::new() },
        })
    }

    /// For `who`, which has this `task` and learns from classes without predicting them.
    pub fn of_classes(who: &str, task: Task, targets: &[&Column], limits: &Limits) -> Result<Self> {
        let [target] = targets else {
            return Err(Error::invalid(
                "/target",
                format!("`{who}` needs a `target`: one column of classes."),
            ));
        };
        let classes = target.distinct_keys();
        if classes.iter().any(|key| key.fract() != 0.0) {
            let detail = format!(
                "`{who}` needs classes, and {} holds quantities. Name another `target`, or upload it as a category.",
                quoted(&target.name)
            );
            return Err(Error::invalid("/target", detail));
        }
        check_class_count(target, classes.len(), limits)?;
        Ok(Self { task, columns: vec![target.select(&[])], classes })
    }

    /// A clusterer never sees the labels that it is compared with.
    pub fn learns_from_target(&self) -> bool {
        self.task != Task::Clustering && !self.columns.is_empty()
    }

    /// The classes, or the names of the numeric targets, as JSON.
    pub fn output_names(&self) -> Vec<Value> {
        self.outputs().into_iter().map(Cell::to_json).collect()
    }

    pub fn class(&self, code: usize) -> Cell<'_> {
        self.columns[0].cell_of(self.classes[code])
    }

    /// The number of [`outputs`](Self::outputs).
    pub fn width(&self) -> usize {
        self.classes.len().max(self.columns.len())
    }

    /// The classes, or the names of the numeric targets.
    pub fn outputs(&self) -> Vec<Cell<'_>> {
        match self.task {
            Task::Regression => {
                self.columns.iter().map(|column| Cell::Text(&column.name)).collect()
            }
            _ => (0..self.classes.len()).map(|code| self.class(code)).collect(),
        }
    }

    /// Reads `targets`, which have `count` rows and are like this goal's columns.
    pub fn truth(
        &self,
        targets: &[&Column],
        count: usize,
        warnings: &mut Vec<Warning>,
    ) -> Result<Truth> {
        let mut outputs = self.output_names();
        let mut rows: Vec<u32> = (0..count as u32).collect();
        let target = match (self.task, targets) {
            _ if !self.learns_from_target() && self.task != Task::Clustering => Target::None,
            (_, []) => Target::None,
            (Task::Regression, _) => {
                Target::Numbers(Array2::from_shape_fn((count, targets.len()), |(row, at)| {
                    targets[at].key(row)
                }))
            }
            (_, [column, ..]) => {
                let find = |keys: &[f64], key: f64| {
                    keys.binary_search_by(|x| x.total_cmp(&(key + 0.0))).ok()
                };
                let mut others = column.distinct_keys();
                others.retain(|&key| find(&self.classes, key).is_none());
                outputs.extend(others.iter().map(|&key| column.cell_of(key).to_json()));
                self.warn_of_unseen(&outputs[self.classes.len()..], warnings)?;
                let code = |key| {
                    find(&self.classes, key)
                        .or_else(|| Some(self.classes.len() + find(&others, key)?))
                };
                let codes =
                    (0..count).map(|row| code(column.key(row)).map_or(MISSING, |code| code as u32));
                Target::Classes { codes: codes.collect(), count: outputs.len() }
            }
        };
        if self.learns_from_target() {
            rows.retain(|&row| targets.iter().all(|column| !column.key(row as usize).is_nan()));
        }
        let names = || listed(targets.iter().map(|column| &column.name));
        if rows.is_empty() {
            return Err(Error::data(format!(
                "No row has a value for {}. Fill in the target.",
                names()
            )));
        }
        if rows.len() < count {
            let message = format!(
                "Left out for having no {}: {} of {count} rows.",
                names(),
                count - rows.len()
            );
            warnings.push(Warning::new("rows_without_target", message));
        }
        Ok(Truth { target, rows, weights: Weights::default(), outputs })
    }

    fn warn_of_unseen(&self, labels: &[Value], warnings: &mut Vec<Warning>) -> Result<()> {
        /// Each takes a row and a column of the confusion matrix.
        const MOST_UNSEEN: usize = 1000;
        if self.task != Task::Classification || labels.is_empty() {
            return Ok(());
        }
        let shown = listed(labels.iter().map(class_text));
        if labels.len() > MOST_UNSEEN {
            let detail = format!(
                "Over {MOST_UNSEEN} labels are new to the model: {shown}. Check the target column."
            );
            return Err(Error::new(Code::LimitExceeded, detail));
        }
        let message =
            format!("Training never saw these labels, so their rows count as errors: {shown}.");
        warnings.push(Warning::new("unseen_label", message));
        Ok(())
    }
}

impl Truth {
    /// With the weights in `column`, if there is one. Rows that weigh nothing are left out.
    pub fn weighed_by(mut self, column: Option<&Column>) -> Result<Self> {
        if let Some(column) = column {
            self.weights = Weights::read(column, &mut self.rows)?;
        }
        Ok(self)
    }
}

fn check_class_count(target: &Column, count: usize, limits: &Limits) -> Result<()> {
    if count <= limits.max_classes {
        return Ok(());
    }
    let detail = format!(
        "{} has {count} classes, and the limit is {} (--max-classes). Merge rare classes, or use regression.",
        quoted(&target.name),
        limits.max_classes
    );
    Err(Error::new(Code::LimitExceeded, detail).at_pointer("/target"))
}

/// `keys` are the distinct values of a single target.
fn choose_task(
    algorithm: &Algorithm,
    asked: Option<Task>,
    targets: &[&Column],
    keys: &[f64],
    warnings: &mut Vec<Warning>,
) -> Result<Task> {
    match (asked, algorithm.tasks, targets) {
        (Some(task), tasks, _) if tasks.contains(&task) => Ok(task),
        (Some(task), tasks, _) => {
            let tasks = listed(tasks.iter().map(Task::to_string));
            Err(Error::invalid(
                "/task",
                format!("`{}` does no {task}. Its tasks are {tasks}.", algorithm.name),
            ))
        }
        (None, &[Task::Classification], [target])
            if target.kind == Kind::Number && !looks_like_classes(keys, target.rows()) =>
        {
            let (name, count) = (quoted(&target.name), keys.len());
            if keys.iter().any(|key| key.fract() != 0.0) {
                let detail = format!(
                    r#"`{}` only classifies, and {name} holds quantities. Choose an algorithm for regression, or send "task": "classification"."#,
                    algorithm.name
                );
                return Err(Error::invalid("/target", detail));
            }
            let message = format!(
                "`{}` only classifies, so each of the {count} numbers in {name} is taken as a class.",
                algorithm.name
            );
            warnings.push(Warning::new("task_inferred", message));
            Ok(Task::Classification)
        }
        (None, &[only], _) => Ok(only),
        (None, _, [target]) if matches!(target.kind, Kind::Text | Kind::Datetime) => {
            let detail = format!(
                r#"{} holds dates or words that hardly repeat. Check its type, or send "task": "classification" to take each as a class."#,
                quoted(&target.name)
            );
            Err(Error::invalid("/target", detail))
        }
        (None, _, [target]) if target.kind != Kind::Number => Ok(Task::Classification),
        (None, _, [target]) => {
            let present = (0..target.rows()).filter(|&row| !target.key(row).is_nan()).count();
            if !looks_like_classes(keys, present) {
                return Ok(Task::Regression);
            }
            let message = format!(
                r#"{} holds {} whole numbers that repeat, so they are taken as classes. Send "task": "regression" to predict a quantity."#,
                quoted(&target.name),
                keys.len()
            );
            warnings.push(Warning::new("task_inferred", message));
            Ok(Task::Classification)
        }
        (None, ..) => Ok(Task::Regression),
    }
}
