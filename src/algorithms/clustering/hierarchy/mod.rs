//! The model of both hierarchical methods: a dendrogram, and one cut through it.

pub mod agglomerative;
pub mod divisive;
mod geometric;
mod matrix;

use std::sync::Arc;

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::geometric::ward;
use super::counting::{Count, Counting, check_count, too_few_rows};
use super::dendrogram::{Dendrogram, Edge};
use crate::error::{Error, Result};
use crate::learn::{
    Answers, Clustering, Cut, Data, FitCtx, Footprint, Inputs, Measure, Model, Names, Partition,
    Remembered, Shape, Space,
};

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setup {
    #[serde(flatten)]
    counting: Counting,
    /// Cuts the dendrogram at this height, after scaling, in place of `k`.
    #[schemars(range(min = 0))]
    height: Option<f64>,
    #[serde(flatten)]
    measure: Measure,
}

#[derive(Serialize, Deserialize)]
pub struct Hierarchy {
    rows: Arc<Remembered>,
    dendrogram: Arc<Dendrogram>,
    clustering: Clustering,
    count: Count,
}

impl Setup {
    fn check(&self, data: &Data) -> Result<()> {
        if self.counting.k.is_some() && self.height.is_some() {
            return Err(Error::invalid(
                "/params/height",
                "A dendrogram is cut by `k` or by `height`. Remove one.",
            ));
        }
        self.measure.check()?;
        check_count(self.counting.k, data)
    }

    fn memory(&self, shape: Shape) -> f64 {
        self.measure.memory(shape)
            + Remembered::memory(shape)
            + shape.rows * (32.0 * shape.inputs + 200.0 + 4.0 * self.counting.max_k as f64)
    }

    /// `grow` merges distinct points, of which it hears how often each occurs.
    fn fit(
        &self,
        data: &Data,
        ctx: &FitCtx,
        grow: impl Fn(Array2<f64>, Vec<f64>, &FitCtx) -> Result<Vec<Edge>>,
    ) -> Result<Box<dyn Model>> {
        let rows = Remembered::new(Space::fit(self.measure, data, ctx)?, &data.inputs);
        let (points, norm) = (rows.index.points(), rows.space.norm);
        let grow = |points: &Array2<f64>, ctx: &FitCtx| {
            Dendrogram::grow(points, |distinct, sizes| grow(distinct, sizes, ctx))
        };
        let dendrogram = grow(points, &ctx.part(0.0..0.9))?;
        let partitions = |tree: &Dendrogram| {
            (1..=self.counting.max_k.min(tree.distinct)).map(|k| tree.cut_into(k)).collect()
        };
        let count = match self.height {
            Some(_) => Count::default(),
            None => {
                let other =
                    |points: &Array2<f64>, ctx: &FitCtx| Ok(partitions(&grow(points, ctx)?));
                self.counting.choose(
                    (points, norm),
                    |_| Ok(partitions(&dendrogram)),
                    other,
                    &ctx.part(0.9..1.0),
                )?
            }
        };
        let cut = self.height.map_or(Cut::Count(count.k), Cut::Height);
        let clustering = Clustering::new(
            rows.space.clone(),
            &data.inputs,
            points,
            partition(&dendrogram, cut)?,
            ctx,
        )?;
        Ok(Box::new(Hierarchy {
            rows: rows.into(),
            dendrogram: dendrogram.into(),
            clustering,
            count,
        }))
    }
}

fn partition(dendrogram: &Dendrogram, cut: Cut) -> Result<Partition> {
    match cut {
        Cut::Count(count) if count > dendrogram.distinct => {
            Err(too_few_rows(count, dendrogram.distinct))
        }
        Cut::Count(count) => Ok(Partition::new(dendrogram.cut_into(count))),
        Cut::Height(height) => Ok(Partition::new(dendrogram.cut_at(height))),
    }
}

/// Draws the learning curve, whose steps are the merges in their final order.
fn record(edges: &[Edge], ctx: &FitCtx) -> Result<()> {
    (1..)
        .zip(edges)
        .try_for_each(|(step, edge)| ctx.record(step, edges.len(), &[("height", edge.0)]))
}

impl Model for Hierarchy {
    /// A new row joins the cluster of its nearest training row.
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let points = self.rows.space.embed(inputs);
        let nearest = self.rows.index.search(&points, 1, || ctx.keep_going())?;
        let labels =
            nearest.iter().map(|nearest| self.clustering.training_cluster(nearest.point as usize));
        self.clustering.numbered_answers(&points, labels.collect(), ctx)
    }

    fn footprint(&self) -> Footprint {
        let merges = Footprint { bytes: 20 * self.dendrogram.rows(), ..Footprint::default() };
        [self.rows.footprint(), self.clustering.footprint(), merges].into_iter().sum()
    }

    fn details(&self, _names: &Names) -> Result<Value> {
        Ok(json!({
            "k": self.clustering.count(),
            "scale": self.rows.space.encoder.scale,
            "candidates": self.count.candidates,
            "dendrogram": self.dendrogram.matrix(),
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }

    fn cut(&self, cut: Cut, ctx: &FitCtx) -> Option<Result<Box<dyn Model>>> {
        let (rows, dendrogram) = (self.rows.clone(), self.dendrogram.clone());
        let regroup = |partition| {
            rows.with_inputs(|inputs| {
                self.clustering.regrouped(inputs, rows.index.points(), partition, ctx)
            })
        };
        let clustering = partition(&dendrogram, cut).and_then(regroup);
        Some(clustering.map(|clustering| {
            Box::new(Self { rows, dendrogram, clustering, count: Count::default() }) as _
        }))
    }
}
