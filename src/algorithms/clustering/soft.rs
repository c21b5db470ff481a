//! What the clusterers with memberships share.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::{
    Answers, Clustering, FitCtx, Footprint, Inputs, Note, NoteKind, Partition, Space,
};
use crate::math::{argmax, flat};

const BLOCK: usize = 512;

/// A clustering in which each row goes where its membership is greatest.
#[derive(Serialize, Deserialize)]
pub struct Soft {
    pub clustering: Clustering,
    /// Of the training rows, in the method's own order of clusters.
    #[serde(with = "crate::codec::matrix")]
    memberships: Array2<f64>,
}

pub fn hardened(memberships: &Array2<f64>) -> Vec<u32> {
    flat(memberships).chunks(memberships.ncols()).map(|shares| argmax(shares) as u32).collect()
}

/// The sum of what `measure` makes of each block of `points`, which it gets with the number of its first row.
pub fn sum_by_blocks<T: Send>(
    points: &Array2<f64>,
    measure: impl Fn(usize, ArrayView2<f64>) -> T + Sync,
    add: impl Fn(T, T) -> T + Sync,
    ctx: &FitCtx,
) -> Result<T> {
    let share = points.nrows().div_ceil(16).next_multiple_of(BLOCK);
    let shares =
        points.axis_chunks_iter(Axis(0), share).into_par_iter().enumerate().map(|(index, some)| {
            let mut blocks =
                (index * share..).step_by(BLOCK).zip(some.axis_chunks_iter(Axis(0), BLOCK));
            blocks.try_fold(None, |sum, (first, block)| {
                ctx.keep_going()?;
                Ok(sum.into_iter().chain([measure(first, block)]).reduce(&add))
            })
        });
    Ok(shares
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .reduce(&add)
        .expect("there are rows"))
}

/// The rows that `answer` gives for each block of `points`, one after another.
pub fn by_blocks(
    points: &Array2<f64>,
    answer: impl Fn(ArrayView2<f64>) -> Array2<f64> + Sync,
    ctx: &FitCtx,
) -> Result<Array2<f64>> {
    let blocks = points
        .axis_chunks_iter(Axis(0), BLOCK)
        .into_par_iter()
        .map(|block| ctx.keep_going().map(|()| answer(block)));
    let blocks = blocks.collect::<Result<Vec<_>>>()?;
    let values = blocks.iter().map(flat).collect::<Vec<_>>().concat();
    Ok(Array2::from_shape_vec((points.nrows(), blocks[0].ncols()), values)
        .expect("each row has its answers"))
}

impl Soft {
    pub fn new(
        space: Space,
        inputs: &Inputs,
        points: &Array2<f64>,
        [centers, memberships]: [Array2<f64>; 2],
        shown: Option<Array2<f64>>,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let partition =
            Partition::new(hardened(&memberships)).with_centers(centers).shown_as(shown);
        Ok(Self {
            clustering: Clustering::new(space, inputs, points, partition, ctx)?,
            memberships,
        })
    }

    pub fn memberships(&self) -> &Array2<f64> {
        &self.memberships
    }

    fn note(&self, memberships: &Array2<f64>) -> Note {
        Note {
            name: "memberships",
            kind: NoteKind::List,
            values: self.clustering.by_cluster(memberships),
        }
    }

    pub fn training_notes(&self) -> Vec<Note> {
        vec![self.note(&self.memberships)]
    }

    pub fn answers(
        &self,
        points: &Array2<f64>,
        memberships: &Array2<f64>,
        ctx: &FitCtx,
    ) -> Result<Answers> {
        let mut answers = self.clustering.answers(points, hardened(memberships), ctx)?;
        answers.notes.push(self.note(memberships));
        Ok(answers)
    }

    pub fn footprint(&self) -> Footprint {
        let own = self.clustering.footprint();
        Footprint {
            bytes: own.bytes + 8 * self.memberships.len(),
            bytes_per_row: own.bytes_per_row + 48 * self.clustering.count(),
            ..own
        }
    }
}
