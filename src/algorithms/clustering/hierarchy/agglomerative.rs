//! `agglomerative`: the two nearest clusters merge, until one is left (Lance and Williams, 1967).

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::super::dendrogram::{Edge, sorted};
use super::{Setup, geometric, matrix, record};
use crate::error::{Error, Result};
use crate::learn::{Data, FitCtx, Learner, Model, Scale, Shape};
use crate::math::neighbors::Index;
use crate::math::norm::Norm;

/// Hierarchical clustering from the bottom up, with a dendrogram that can be cut anew.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
// serde cannot deny fields through two levels of flattening, so only the schema does.
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Params {
    /// The distance between clusters: `ward`, `single`, `complete`, `average`, `centroid` or `median`.
    /// Default: `ward` where the `distance` allows it, and else `average`.
    linkage: Option<Linkage>,
    #[serde(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Linkage {
    Ward,
    Single,
    Complete,
    Average,
    Centroid,
    Median,
}

impl Params {
    fn linkage(&self) -> Linkage {
        self.linkage.unwrap_or(if self.setup.measure.norm() == Norm::Euclidean {
            Linkage::Ward
        } else {
            Linkage::Average
        })
    }

    fn needs_matrix(&self) -> bool {
        matches!(self.linkage(), Linkage::Complete | Linkage::Average)
    }

    fn merge(&self, points: Array2<f64>, sizes: Vec<f64>, ctx: &FitCtx) -> Result<Vec<Edge>> {
        let (norm, count) = (self.setup.measure.norm(), sizes.len());
        let edges = match self.linkage() {
            Linkage::Ward => sorted(geometric::ward(&points, sizes, ctx)?),
            Linkage::Centroid => geometric::centroid(&points, Some(sizes), ctx)?,
            Linkage::Median => geometric::centroid(&points, None, ctx)?,
            Linkage::Complete => {
                sorted(matrix::merge((&points, norm), sizes, |[a, b], _| a.max(b), ctx)?)
            }
            Linkage::Average => sorted(matrix::merge(
                (&points, norm),
                sizes,
                |[a, b], share| a + (b - a) * share,
                ctx,
            )?),
            Linkage::Single => {
                let tree = Index::new(points, norm)
                    .spanning_tree(&vec![0.0; count], |done| ctx.advance(done, count))?;
                sorted(
                    tree.into_iter()
                        .map(|(square, a, b)| (norm.distance_of(square), a, b))
                        .collect(),
                )
            }
        };
        record(&edges, ctx)?;
        Ok(edges)
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        if !self.needs_matrix()
            && self.linkage() != Linkage::Single
            && self.setup.measure.norm() != Norm::Euclidean
        {
            let detail = format!(
                "The `linkage` {} merges centres, so its `distance` must be `euclidean` or `mahalanobis`. With others, use `average`, `complete` or `single`.",
                json!(self.linkage())
            );
            return Err(Error::invalid("/params/distance", detail));
        }
        self.setup.check(data)
    }

    fn usual_scale(&self) -> Scale {
        self.setup.measure.usual_scale()
    }

    fn memory(&self, shape: Shape) -> f64 {
        self.setup.memory(shape)
            + if self.needs_matrix() { 4.0 * shape.rows * shape.rows } else { 0.0 }
    }

    fn smaller(&self) -> Option<&'static str> {
        let way_out = "This `linkage` keeps the distance of every pair of rows. `ward`, `single`, `centroid` and `median` do not, so use one of these.";
        self.needs_matrix().then_some(way_out)
    }

    fn components(&self) -> Option<usize> {
        self.setup.counting.k
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        ctx.resolve("linkage", self.linkage());
        self.setup.fit(data, ctx, |points, sizes, ctx| self.merge(points, sizes, ctx))
    }
}
