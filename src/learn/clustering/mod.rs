//! What every clusterer knows about the groups that it found, and says of each row.

mod extent;
mod partition;
mod profile;
mod report;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use self::extent::{Extent, overlaps};
pub use self::partition::{Partition, means};
use self::profile::Profile;
pub use self::report::ClusterReport;
use self::report::Disputed;
use super::metrics::{Agreement, ClusteringScores, Compactness};
use super::{Answers, FitCtx, Footprint, Inputs, Note, NoteKind, Output, Space, Target};
use crate::error::Result;
use crate::math::centers::distances_to_own;
use crate::math::neighbors::{Index, Neighbor};
use crate::math::pick;
use crate::math::row;
use crate::table::{MISSING, Numbers};

/// The cluster of a row that is in none.
pub const NOISE: u32 = u32::MAX;
const DISPUTED_ROWS_SHOWN: usize = 1000;

/// Whether a cluster of this `size` is so small, beside the `largest`, that it is more a knot of outliers than a group.
pub fn is_tiny(size: usize, largest: usize) -> bool {
    25 * size < largest
}

/// A cluster's number as users see it.
pub fn cluster_number(cluster: u32) -> f64 {
    if cluster == NOISE { -1.0 } else { cluster.into() }
}

/// Where to cut a hierarchy.
#[derive(Clone, Copy)]
pub enum Cut {
    Count(usize),
    Height(f64),
}

#[derive(Serialize, Deserialize)]
pub struct Clustering {
    pub space: Space,
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
    /// The same among the encoded inputs. A centre that is only a direction shows as a mean of rows.
    #[serde(with = "crate::codec::matrix")]
    shown: Array2<f64>,
    /// For each of the method's own numbers, the cluster's.
    #[serde(with = "crate::codec::array")]
    numbers: Vec<u32>,
    clusters: Vec<Extent>,
    profile: Profile,
    disputed: Disputed,
    has_noise: bool,
    training: Training,
    pub compactness: Compactness,
}

/// For each training row.
#[derive(Serialize, Deserialize)]
struct Training {
    /// Its offset in the dataset, unless these are 0, 1, 2 and so on.
    offsets: Option<Numbers>,
    clusters: Numbers,
    #[serde(with = "crate::codec::array")]
    distances: Vec<f64>,
    /// The outlier scores of the rows that their own cluster cannot judge, in their order.
    #[serde(with = "crate::codec::array")]
    strays: Vec<f64>,
}

impl Clustering {
    /// `points` are where `space` puts `inputs`.
    pub fn new(
        space: Space,
        inputs: &Inputs,
        points: &Array2<f64>,
        partition: Partition,
        ctx: &FitCtx,
    ) -> Result<Self> {
        Self::at_offsets(space, (inputs, inputs.rows), points, partition, ctx)
    }

    /// The same rows, of which `inputs` are a copy, in other groups.
    pub fn regrouped(
        &self,
        inputs: &Inputs,
        points: &Array2<f64>,
        partition: Partition,
        ctx: &FitCtx,
    ) -> Result<Self> {
        Self::at_offsets(self.space.clone(), (inputs, &self.offsets()), points, partition, ctx)
    }

    fn at_offsets(
        space: Space,
        (inputs, offsets): (&Inputs, &[u32]),
        points: &Array2<f64>,
        partition: Partition,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let ((order, numbers), norm) = (partition.renumbering(), space.norm);
        let labels: Vec<u32> = partition
            .labels
            .iter()
            .map(|&old| numbers.get(old as usize).copied().unwrap_or(NOISE))
            .collect();
        let encoded = (!space.is_plain()).then(|| space.encoder.encode(inputs));
        let profile = Profile::new(encoded.as_ref().unwrap_or(points), &labels, order.len());
        let mut centers = match partition.centers {
            Some(centers) => pick(&centers, &order),
            None if space.is_plain() => profile.means.clone(),
            None => means(points, &labels, order.len()),
        };
        norm.settle(&mut centers);
        let shown = match partition.shown {
            _ if space.is_plain() => centers.clone(),
            Some(shown) => pick(&shown, &order),
            None => profile.means.clone(),
        };
        profile.warn_of_lone_values(&space.encoder, inputs, ctx);
        let distances = distances_to_own(points, &centers, &labels, norm);
        let clusters = Extent::of_each(&labels, &distances, order.len());
        ctx.keep_going()?;
        let overlaps = overlaps(points, &centers, &clusters, norm, ctx)?;
        let disputed = || offsets.iter().zip(&overlaps).filter(|row| *row.1).map(|row| *row.0);
        let pack = |values: &[u32], number: fn(u32) -> f64| {
            Numbers::pack(&Vec::from_iter(values.iter().copied().map(number)))
        };
        let is_whole = offsets.iter().copied().eq(0..offsets.len() as u32);
        let offsets = (!is_whole).then(|| pack(offsets, f64::from));
        let mut clustering = Self {
            disputed: Disputed {
                count: disputed().count(),
                rows: disputed().take(DISPUTED_ROWS_SHOWN).collect(),
            },
            compactness: Compactness::of(points, norm, &centers, &labels, &distances),
            training: Training {
                offsets,
                clusters: pack(&labels, cluster_number),
                distances: Vec::new(),
                strays: Vec::new(),
            },
            has_noise: partition.has_noise,
            space,
            centers,
            shown,
            numbers,
            clusters,
            profile,
        };
        (clustering.training.distances, clustering.training.strays) =
            clustering.judge_strays(points, &labels, distances, ctx)?;
        Ok(clustering)
    }

    /// The number of the cluster that the method knows as `own`.
    pub fn number(&self, own: u32) -> u32 {
        self.numbers.get(own as usize).copied().unwrap_or(NOISE)
    }

    pub fn count(&self) -> usize {
        self.clusters.len()
    }

    pub fn rows(&self) -> usize {
        self.training.distances.len()
    }

    /// The number of training rows that are in no cluster.
    pub fn noise(&self) -> usize {
        self.rows() - self.clusters.iter().map(|cluster| cluster.size).sum::<usize>()
    }

    /// Whether a new row can be given a cluster that no training row has, or none.
    pub fn has_gaps(&self) -> bool {
        self.has_noise || self.clusters.iter().any(|cluster| cluster.size == 0)
    }

    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.clusters.iter().map(|cluster| cluster.size)
    }

    /// `values`, which have a column for each of the method's own numbers, with one for each cluster.
    pub fn by_cluster(&self, values: &Array2<f64>) -> Array2<f64> {
        let mut order = Vec::from_iter(0..self.numbers.len());
        order.sort_by_key(|&own| self.numbers[own]);
        Array2::from_shape_fn(values.dim(), |(at, cluster)| values[(at, order[cluster])])
    }

    /// The distance by which outlier scores in this cluster are divided, if it can judge its own members.
    fn yardstick(&self, cluster: u32) -> Option<f64> {
        let extent = self.clusters.get(cluster as usize)?;
        let (size, largest) = (extent.size, self.clusters[0].size);
        // One or two rows are all equally far from their centre, however odd they are.
        let is_too_small = is_tiny(size, largest) || (size < 3 && largest >= 3);
        (!is_too_small).then_some(extent.typical)
    }

    /// Scores the rows that their own cluster cannot judge against the nearest that can, whose distance noise then takes too.
    fn judge_strays(
        &self,
        points: &Array2<f64>,
        labels: &[u32],
        mut distances: Vec<f64>,
        ctx: &FitCtx,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let strays =
            Vec::from_iter((0..labels.len()).filter(|&at| self.yardstick(labels[at]).is_none()));
        if strays.is_empty() || self.clusters.is_empty() {
            return Ok((distances, vec![f64::NAN; strays.len()]));
        }
        let judges = Vec::from_iter(
            (0..self.count()).take_while(|&cluster| self.yardstick(cluster as u32).is_some()),
        );
        let index = Index::new(pick(&self.centers, &judges), self.space.norm);
        let nearest = index.search(&pick(points, &strays), 1, || ctx.keep_going())?;
        let score = |(&at, nearest): (&usize, &Neighbor)| {
            let distance = self.space.norm.distance_of(nearest.squared_distance);
            distances[at] = if labels[at] == NOISE { distance } else { distances[at] };
            distance / self.clusters[nearest.point as usize].typical
        };
        let scores = strays.iter().zip(&nearest).map(score).collect();
        Ok((distances, scores))
    }

    fn with_notes(&self, labels: Vec<u32>, distances: Vec<f64>, strays: &[f64]) -> Answers {
        let (rows, mut strays) =
            (|| labels.iter().copied().zip(distances.iter().copied()), strays.iter().copied());
        let outlier = |(label, distance): (u32, f64)| {
            self.yardstick(label).map(|typical| distance / typical).or_else(|| strays.next())
        };
        let outside = |(label, distance): (u32, f64)| {
            self.clusters
                .get(label as usize)
                .is_none_or(|own| distance > own.radius * (1.0 + 1e-12))
        };
        let outliers = Note::new("outlier", NoteKind::Number, rows().filter_map(outlier).collect());
        let outside =
            Note::new("outside", NoteKind::Boolean, rows().map(outside).map(f64::from).collect());
        Answers {
            output: Output::Clusters(labels),
            notes: vec![Note::new("distance", NoteKind::Number, distances), outliers, outside],
        }
    }

    /// What to say of `points`, which the method gives these labels of its `own`.
    pub fn answers(
        &self,
        points: &Array2<f64>,
        own: impl IntoIterator<Item = u32>,
        ctx: &FitCtx,
    ) -> Result<Answers> {
        self.numbered_answers(points, own.into_iter().map(|own| self.number(own)).collect(), ctx)
    }

    pub fn numbered_answers(
        &self,
        points: &Array2<f64>,
        labels: Vec<u32>,
        ctx: &FitCtx,
    ) -> Result<Answers> {
        let distances = distances_to_own(points, &self.centers, &labels, self.space.norm);
        let (distances, strays) = self.judge_strays(points, &labels, distances, ctx)?;
        Ok(self.with_notes(labels, distances, &strays))
    }

    pub fn training_cluster(&self, at: usize) -> u32 {
        self.training.clusters.get(at) as i64 as u32
    }

    fn training_clusters(&self) -> Vec<u32> {
        self.training.clusters.to_vec().into_iter().map(|number| number as i64 as u32).collect()
    }

    /// The training rows' offsets in the dataset.
    pub fn offsets(&self) -> Vec<u32> {
        match &self.training.offsets {
            Some(offsets) => offsets.to_vec().into_iter().map(|offset| offset as u32).collect(),
            None => (0..self.training.distances.len() as u32).collect(),
        }
    }

    pub fn assignments(&self) -> Answers {
        let Training { offsets, distances, strays, .. } = &self.training;
        let mut answers = self.with_notes(self.training_clusters(), distances.clone(), strays);
        answers.notes.extend(
            offsets.as_ref().map(|offsets| Note::new("offset", NoteKind::Number, offsets.to_vec())),
        );
        answers
    }

    /// The distance from each row to every centre.
    pub fn center_distances(&self, inputs: &Inputs) -> Note {
        let points = self.space.embed(inputs);
        let distance =
            |(at, cluster)| self.space.norm.distance(row(&points, at), row(&self.centers, cluster));
        Note {
            name: "center_distances",
            kind: NoteKind::List,
            values: Array2::from_shape_fn((points.nrows(), self.count()), distance),
        }
    }

    /// `labels` are those of the training rows.
    pub fn training_scores(&self, labels: &Target) -> ClusteringScores {
        ClusteringScores {
            compactness: self.compactness.clone(),
            agreement: agreement(&self.training_clusters(), labels),
        }
    }

    /// Scores other rows, which were given `clusters` and truly have `labels`.
    pub fn scores(&self, inputs: &Inputs, clusters: &[u32], labels: &Target) -> ClusteringScores {
        let (points, norm) = (self.space.embed(inputs), self.space.norm);
        let distances = distances_to_own(&points, &self.centers, clusters, norm);
        let compactness = Compactness::of(&points, norm, &self.centers, clusters, &distances);
        ClusteringScores { compactness, agreement: agreement(clusters, labels) }
    }

    pub fn footprint(&self) -> Footprint {
        Footprint {
            bytes: 12 * self.training.distances.len() + 24 * self.centers.len(),
            work_per_row: self.centers.len(),
            bytes_per_row: 16 * self.centers.ncols() + 128,
        }
    }
}

fn agreement(clusters: &[u32], labels: &Target) -> Agreement {
    let Target::Classes { codes, .. } = labels else { return Agreement::default() };
    Agreement::of(
        clusters.iter().copied().zip(codes.iter().copied()).filter(|pair| pair.1 != MISSING),
    )
}
