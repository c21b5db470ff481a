//! `cascade`: stages that are trained one after another, each on rows that the earlier ones pick for it.

mod classes;
mod confidence;
mod regimes;
mod stage;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::classes::Tree;
use self::confidence::Relay;
use self::regimes::Regimes;
use self::stage::FEWEST_ROWS;
use super::member::{Member, Scope};
use crate::algorithms::Nested;
use crate::error::{Error, Result, quoted, suggestion};
use crate::learn::{
    Answers, Configured, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Shape, Task,
};
use crate::math::twins::Twins;
use crate::table::find_name;

/// A clusterer that chooses its own count finds about so many at most.
const USUAL_MODES: usize = 12;
const MOST_NAMED_MODES: usize = 100;
const CLUSTERER: &str = "/params/clusterer";

/// A cascade: several models of one kind, each for a part of the problem and with a scaling of its own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// How the problem is parted: by `classes`, `confidence` or `regimes`. Default: `confidence` with `feature_groups`;
    /// `regimes` for numbers or with `regime_features`; else `classes`.
    by: Option<By>,
    /// The learner of each stage.
    base: Nested,
    /// By `classes` or `confidence`, the most stages that a row passes. Default: 3, or enough for all `feature_groups`.
    #[schemars(range(min = 1, max = 100))]
    stages: Option<usize>,
    /// By `classes`, two classes are grouped when over this share of their rows are taken for the other.
    #[schemars(range(min = 0, max = 1))]
    confusion: f64,
    /// By `confidence`, a stage answers a row when some class is at least so probable.
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    /// By `confidence`, lists of features. The first stage has those in no list, or else the first list, and each later one adds a list.
    #[schemars(length(max = 99), inner(length(min = 1)))]
    feature_groups: Vec<Vec<String>>,
    /// By `regimes`, what finds the modes. Default: `kmeans`, with a mode for each value if `regime_features` have few.
    clusterer: Option<Nested>,
    /// By `regimes`, the features that tell the modes apart. If there are none, all do.
    regime_features: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum By {
    Classes,
    Confidence,
    Regimes,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            by: None,
            base: Nested::new("mlp", &json!({})),
            stages: None,
            confusion: 0.05,
            confidence: 0.9,
            feature_groups: Vec::new(),
            clusterer: None,
            regime_features: Vec::new(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cascade {
    Classes(Tree),
    Confidence(Relay),
    Regimes(Box<Regimes>),
}

impl Params {
    fn by(&self, task: Task) -> By {
        self.by.unwrap_or(match (&self.feature_groups[..], &self.regime_features[..], task) {
            ([_, ..], ..) => By::Confidence,
            (_, [], Task::Classification) => By::Classes,
            _ => By::Regimes,
        })
    }

    fn stages(&self) -> usize {
        self.stages.unwrap_or(3.max(self.feature_groups.len() + 1))
    }

    /// At most how many models are kept, and how many are fitted.
    fn counts(&self, shape: Shape) -> (f64, f64) {
        let modes = self
            .nested_clusterer(None)
            .estimate(|clusterer| clusterer.components())
            .unwrap_or(USUAL_MODES) as f64
            + 1.0;
        let splits = (shape.outputs - 1.0).max(1.0);
        // A shape does not tell the task, so the most of what `by` could mean counts.
        let of = |task| match self.by(task) {
            By::Classes => (splits, splits + 2.0 * (splits - 1.0)),
            By::Confidence => (self.stages() as f64, 3.0 * self.stages() as f64),
            By::Regimes => (modes, modes + 1.0),
        };
        let (a, b) = (of(Task::Classification), of(Task::Regression));
        (a.0.max(b.0), a.1.max(b.1))
    }

    fn base(&self, data: &Data) -> Result<Configured> {
        self.base.configure("/params/base", data.task())
    }

    fn nested_clusterer(&self, count: Option<usize>) -> Nested {
        self.clusterer
            .clone()
            .unwrap_or_else(|| Nested::new(Nested::USUAL_CLUSTERER, &json!({"k": count})))
    }

    fn clusterer(&self, data: &Data) -> Result<(Nested, Scope)> {
        let columns = positions(data, &self.regime_features, "/params/regime_features")?;
        let named: Vec<_> = columns.iter().map(|&at| data.inputs.columns[at]).collect();
        // Values that repeat so often name the modes themselves.
        let most = (data.rows() / FEWEST_ROWS).min(MOST_NAMED_MODES);
        let count = (!named.is_empty()).then(|| {
            let inputs = Inputs { columns: &named, ..data.inputs };
            Twins::of(&Data { inputs, ..*data }.encoder().encode(&inputs)).firsts.len()
        });
        let scope =
            Scope::default().with_columns(Some(columns).filter(|columns| !columns.is_empty()));
        Ok((self.nested_clusterer(count.filter(|&count| count <= most)), scope))
    }

    /// The features of each stage by `confidence`. None means all.
    fn columns_by_stage(&self, data: &Data) -> Result<Vec<Option<Vec<usize>>>> {
        let named = |(at, names): (usize, &Vec<String>)| {
            positions(data, names, &format!("/params/feature_groups/{at}"))
        };
        let mut groups: Vec<Vec<usize>> =
            self.feature_groups.iter().enumerate().map(named).collect::<Result<_>>()?;
        let all = || 0..data.inputs.columns.len();
        groups
            .insert(0, all().filter(|at| !groups.iter().any(|group| group.contains(at))).collect());
        groups.retain(|group| !group.is_empty());
        let columns = |stage: usize| {
            let known = groups.iter().take(stage + 1);
            (groups.len() > 1)
                .then(|| all().filter(|at| known.clone().any(|group| group.contains(at))).collect())
        };
        Ok((0..self.stages()).map(columns).collect())
    }
}

/// The features that the list at `pointer` names.
fn positions(data: &Data, names: &[String], pointer: &str) -> Result<Vec<usize>> {
    let features: Vec<&str> = data.inputs.columns.iter().map(|column| &column.name[..]).collect();
    let position = |(at, name): (usize, &String)| {
        find_name(&features, name).ok_or_else(|| {
            let detail = format!(
                "{} is not among the features. {}",
                quoted(name),
                suggestion(name, &features)
            );
            Error::invalid(&format!("{pointer}/{at}"), detail)
        })
    };
    names.iter().enumerate().map(position).collect()
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let by = self.by(data.task());
        if by != By::Regimes && data.task() != Task::Classification {
            let detail = "Numbers have no classes and no confidence, so their cascade goes by `regimes`, without `feature_groups`.";
            return Err(Error::invalid("/params/by", detail));
        }
        let lists = [
            ("feature_groups", self.feature_groups.len(), By::Confidence),
            ("regime_features", self.regime_features.len(), By::Regimes),
        ];
        if let Some((name, _, wanted)) = lists.into_iter().find(|list| list.1 > 0 && list.2 != by) {
            let detail = format!(
                "`{name}` goes only with `by` {}. Remove it, or change `by`.",
                json!(wanted)
            );
            return Err(Error::invalid(&format!("/params/{name}"), detail));
        }
        let (clusterer, scope) = self.clusterer(data)?;
        let clusterer = clusterer.configure(CLUSTERER, Task::Clustering)?;
        if by == By::Regimes {
            scope.check(&clusterer, &data.features_only())?;
        }
        self.columns_by_stage(data)?;
        Scope::of(data).check(&self.base(data)?, data)
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        // Two models are fitted at once to judge a stage, and each row is in one model of each level.
        let kept = self.counts(shape).0.min(self.stages() as f64)
            * 40.0
            * shape.rows
            * (shape.inputs + shape.outputs);
        kept + self
            .nested_clusterer(None)
            .estimate(|x| x.memory(shape))
            .max(2.0 * self.base.estimate(|base| base.memory(shape)))
    }

    fn smaller(&self) -> Option<&'static str> {
        self.base.estimate(|base| base.smaller())
    }

    fn fits(&self, shape: Shape) -> f64 {
        self.counts(shape).1 * self.base.estimate(|base| base.fits(shape))
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (base, by) = (self.base(data)?, self.by(data.task()));
        let (clusterer, scope) = self.clusterer(data)?;
        ctx.resolve("clusterer", &clusterer);
        ctx.resolve("by", by);
        ctx.resolve("stages", self.stages());
        Ok(Box::new(match by {
            By::Classes => {
                Cascade::Classes(Tree::fit(&base, data, (self.confusion, self.stages()), ctx)?)
            }
            By::Confidence => Cascade::Confidence(Relay::fit(
                &base,
                data,
                self.confidence,
                &self.columns_by_stage(data)?,
                ctx,
            )?),
            By::Regimes => {
                let clusterer = clusterer.configure(CLUSTERER, Task::Clustering)?;
                Cascade::Regimes(Regimes::fit(&base, (&clusterer, scope), data, ctx)?.into())
            }
        }))
    }
}

impl Cascade {
    fn members(&self) -> impl Iterator<Item = &Member> {
        let (stages, clusterer) = match self {
            Self::Classes(Tree { stages, .. }) | Self::Confidence(Relay { stages, .. }) => {
                (stages, None)
            }
            Self::Regimes(regimes) => (&regimes.stages, Some(&regimes.clusterer)),
        };
        stages.iter().map(|stage| &stage.member).chain(clusterer)
    }
}

impl Model for Cascade {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        match self {
            Self::Classes(tree) => tree.predict(inputs, ctx),
            Self::Confidence(relay) => relay.predict(inputs, ctx),
            Self::Regimes(regimes) => regimes.predict(inputs, ctx),
        }
    }

    fn keeps_rows(&self) -> bool {
        self.members().any(Member::keeps_rows)
    }

    fn footprint(&self) -> Footprint {
        let all: Footprint = self.members().map(Member::footprint).sum();
        Footprint { bytes_per_row: all.bytes_per_row + 64, ..all }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        match self {
            Self::Classes(tree) => tree.details(names),
            Self::Confidence(relay) => relay.details(names),
            Self::Regimes(regimes) => regimes.details(names),
        }
    }
}
