//! `hdbscan`: the clusters that last longest as DBSCAN's radius shrinks (Campello, Moulavi and Sander, 2013).

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::dendrogram::{Dendrogram, among_all, sorted, twin_edges};
use crate::error::Result;
use crate::learn::{
    Answers, Clustering, Data, FitCtx, Footprint, Inputs, Learner, Measure, Model, NOISE, Names,
    Partition, Remembered, Scale, Shape, Space,
};
use crate::math::neighbors::Index;
use crate::math::twins::Twins;

/// Core distances are found for so many neighbours at a time.
const NEIGHBORS_AT_ONCE: usize = 1 << 20;

/// HDBSCAN: dense clusters of any shape, even where their densities differ, and noise.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The fewest rows that count as a cluster. Default: a hundredth of the rows, and at least 5.
    #[schemars(range(min = 2))]
    min_cluster_size: Option<usize>,
    /// A row's density is judged by its distance to this nearest row, counting itself.
    /// Default: `min_cluster_size`, but at most 15 if that is left out.
    #[schemars(range(min = 1))]
    min_points: Option<usize>,
    /// Keeps the most `stable` clusters, or the `leaves`, which are the smallest.
    selection: Selection,
    #[serde(flatten)]
    measure: Measure,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Selection {
    #[default]
    Stable,
    Leaves,
}

#[derive(Serialize, Deserialize)]
pub struct Hdbscan {
    rows: Remembered,
    clustering: Clustering,
    /// The condensed tree. A branch comes after its parent.
    branches: Vec<Branch>,
}

#[derive(Serialize, Deserialize)]
struct Branch {
    parent: Option<usize>,
    size: usize,
    /// The distance at which it parted from its sibling.
    birth: f64,
    /// Summed over its rows: by how much one over the distance grew while each stayed.
    stability: f64,
}

impl Learner for Params {
    fn check(&self, _data: &Data) -> Result<()> {
        self.measure.check()
    }

    fn usual_scale(&self) -> Scale {
        self.measure.usual_scale()
    }

    fn memory(&self, shape: Shape) -> f64 {
        let neighbors = 32.0 * (NEIGHBORS_AT_ONCE as f64).min(shape.rows * shape.rows);
        self.measure.memory(shape)
            + Remembered::memory(shape)
            + shape.rows * (24.0 * shape.inputs + 200.0)
            + neighbors
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let rows = Remembered::new(Space::fit(self.measure, data, ctx)?, &data.inputs);
        let least = self.min_cluster_size.unwrap_or((data.rows() / 100).max(5));
        let min_points = self.min_points.or(self.min_cluster_size).unwrap_or(least.min(15));
        ctx.resolve("min_cluster_size", least);
        ctx.resolve("min_points", min_points);
        let dendrogram = reachability(&rows.index, min_points, ctx)?;
        let (branches, owners) = condense(&dendrogram, least);
        let mut chosen = select(&branches, self.selection);
        if dendrogram.distinct == 1 && data.rows() >= least {
            chosen[0] = 0;
        }
        let labels: Vec<u32> = owners.into_iter().map(|branch| chosen[branch]).collect();
        let noise = labels.iter().filter(|&&label| label == NOISE).count();
        ctx.record(1, 1, &[("noise", noise as f64)])?;
        if noise == labels.len() {
            let message = "The rows never part into two groups of `min_cluster_size`, so all are noise. Lower it, or take them as one cluster.";
            ctx.warn("all_noise", message);
        }
        let partition = Partition::new(labels).with_noise();
        let clustering =
            Clustering::new(rows.space.clone(), &data.inputs, rows.index.points(), partition, ctx)?;
        Ok(Box::new(Hdbscan { rows, clustering, branches }))
    }
}

/// Single linkage, where no two rows are nearer than either's distance to its `min_points`-th nearest.
fn reachability(all: &Index, min_points: usize, ctx: &FitCtx) -> Result<Dendrogram> {
    let (twins, norm) = (Twins::of(all.points()), all.norm());
    let (index, sizes) = (Index::new(twins.distinct(all.points()), norm), twins.sizes());
    let (count, mut floors) = (sizes.len(), Vec::new());
    let k = min_points.min(count);
    for some in index.points().axis_chunks_iter(Axis(0), NEIGHBORS_AT_ONCE.div_ceil(k)) {
        let found: Array2<_> =
            index.search(&some.to_owned(), k, || ctx.advance(floors.len(), 3 * count))?;
        floors.extend(found.outer_iter().map(|nearest| {
            let mut met = 0.0;
            let mut counted = nearest.iter().skip_while(|neighbor| {
                met += sizes[neighbor.point as usize];
                met < min_points as f64
            });
            counted.next().unwrap_or(&nearest[k - 1]).squared_distance
        }));
    }
    let tree = index.spanning_tree(&floors, |done| ctx.advance(count + 2 * done, 3 * count))?;
    let edges = twin_edges(&twins, |point| floors[point]).chain(among_all(&twins, tree));
    Ok(Dendrogram::new(
        &twins,
        sorted(edges.map(|(square, a, b)| (norm.distance_of(square), a, b)).collect()).into_iter(),
    ))
}

/// The tree of the splits in which both sides have at `least` so many rows, and the branch that each row falls out of.
fn condense(dendrogram: &Dendrogram, least: usize) -> (Vec<Branch>, Vec<usize>) {
    let rows = dendrogram.rows();
    // Equal rows are infinitely dense, which no sum could compare.
    let shortest =
        dendrogram.heights.iter().copied().find(|&height| height > 0.0).unwrap_or(1.0) / 2.0;
    let mut branches = vec![Branch { parent: None, size: rows, birth: f64::MAX, stability: 0.0 }];
    let mut owners = vec![0; 2 * rows - 1];
    for (merge, &[left, right, size]) in dendrogram.merges.iter().enumerate().rev() {
        let (branch, height) = (owners[rows + merge], dendrogram.heights[merge].max(shortest));
        let is_split = dendrogram.size(left).min(dendrogram.size(right)) >= least;
        for side in [left, right] {
            owners[side as usize] = branch;
            if size as usize >= least && (is_split || dendrogram.size(side) < least) {
                branches[branch].stability += dendrogram.size(side) as f64
                    * (height.recip() - branches[branch].birth.recip());
            }
            if is_split {
                owners[side as usize] = branches.len();
                branches.push(Branch {
                    parent: Some(branch),
                    size: dendrogram.size(side),
                    birth: height,
                    stability: 0.0,
                });
            }
        }
    }
    owners.truncate(rows);
    (branches, owners)
}

/// For each branch, the one that is kept as its cluster, if any. The root, which holds all rows, is never kept.
fn select(branches: &[Branch], selection: Selection) -> Vec<u32> {
    let mut below: Vec<Option<f64>> = vec![None; branches.len()];
    let mut chosen = vec![NOISE; branches.len()];
    for (at, branch) in branches.iter().enumerate().rev() {
        // Tied distances can part a branch at the very distance at which it dissolves.
        let has_lived = branch.stability > 0.0 || below[at].is_some();
        let Some(parent) = branch.parent.filter(|_| has_lived) else { continue };
        let better =
            below[at].filter(|&sum| selection == Selection::Leaves || sum > branch.stability);
        chosen[at] = if better.is_none() { at as u32 } else { NOISE };
        *below[parent].get_or_insert(0.0) += better.unwrap_or(branch.stability);
    }
    for (at, branch) in branches.iter().enumerate() {
        chosen[at] = chosen[at].min(branch.parent.map_or(NOISE, |parent| chosen[parent]));
    }
    chosen
}

impl Model for Hdbscan {
    /// A new row joins the cluster of its nearest training row, if it is nearer than that cluster ever was to another.
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (points, clustering) = (self.rows.space.embed(inputs), &self.clustering);
        let mut births = vec![0.0; clustering.count()];
        for (at, branch) in
            (0..).zip(&self.branches).filter(|(at, _)| clustering.number(*at) != NOISE)
        {
            births[clustering.number(at) as usize] =
                if branch.parent.is_some() { branch.birth } else { 0.0 };
        }
        let nearest = self.rows.index.search(&points, 1, || ctx.keep_going())?;
        let labels = nearest.iter().map(|nearest| {
            let (label, distance) = (
                clustering.training_cluster(nearest.point as usize),
                self.rows.space.norm.distance_of(nearest.squared_distance),
            );
            if births.get(label as usize).is_some_and(|&birth| distance <= birth) {
                label
            } else {
                NOISE
            }
        });
        clustering.numbered_answers(&points, labels.collect(), ctx)
    }

    fn footprint(&self) -> Footprint {
        [self.rows.footprint(), self.clustering.footprint()].into_iter().sum()
    }

    fn details(&self, _names: &Names) -> Result<Value> {
        let describe = |(at, Branch { parent, size, birth, stability }): (u32, &Branch)| {
            let (cluster, birth) =
                (Some(self.clustering.number(at)).filter(|&x| x != NOISE), parent.map(|_| birth));
            json!({"branch": at, "parent": parent, "size": size, "birth": birth, "stability": stability, "cluster": cluster})
        };
        Ok(json!({
            "scale": self.rows.space.encoder.scale,
            "k": self.clustering.count(),
            "noise": self.clustering.noise(),
            "tree": Vec::from_iter((0..).zip(&self.branches).map(describe)),
        }))
    }

    fn clustering(&self) -> Option<&Clustering> {
        Some(&self.clustering)
    }
}
