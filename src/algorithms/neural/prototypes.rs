//! Fewer points that stand for many: the hidden layer of several networks.

use ndarray::{Array2, s};
use rand::RngExt;

use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::centers::Centers;
use crate::math::lloyd::Lloyd;
use crate::math::norm::Norm;
use crate::math::pick;
use crate::math::random::sample;
use crate::math::row;
use crate::math::seeding::spread_out;
use crate::math::twins::Twins;

/// Up to so many prototypes start from k-means++ seeds. More are dense enough to start anywhere.
const MOST_SEEDED: usize = 64;
const FEWEST_SAMPLED: usize = 4000;

/// `count` points that differ from each other, or all that there are, in a random order.
pub fn distinct(points: &Array2<f64>, count: usize, ctx: &FitCtx) -> Array2<f64> {
    let (mut random, mut order) = (ctx.random(), Vec::from_iter(0..points.nrows()));
    let mut seen = foldhash::HashSet::<&[u64]>::default();
    let shuffled = (0..order.len()).map(|at| {
        let other = random.random_range(at..order.len());
        order.swap(at, other);
        order[at]
    });
    let new = shuffled.filter(|&at| seen.insert(bytemuck::cast_slice(row(points, at))));
    pick(points, &new.take(count).collect::<Vec<_>>())
}

/// How competitive learning is done. In each epoch, every prototype moves to the mean of the points that it wins.
#[derive(Clone, Copy)]
pub struct Competition {
    pub count: usize,
    pub epochs: usize,
    /// The sample holds so many points for each prototype.
    pub points_each: usize,
}

impl Competition {
    /// Enough for units whose places need only be about right.
    pub fn brief(count: usize) -> Self {
        Self { count, epochs: 8, points_each: 16 }
    }

    /// At most `count` prototypes.
    pub fn settle(self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Array2<f64>> {
        let all = distinct(points, self.count + 1, ctx);
        if all.nrows() <= self.count {
            return Ok(all);
        }
        let size = (self.count * self.points_each).max(FEWEST_SAMPLED);
        let some = pick(points, &sample(&mut ctx.random(), points.nrows(), size));
        let seeds = match self.count {
            ..=MOST_SEEDED => {
                spread_out(&some, self.count, &mut ctx.random(), || ctx.keep_going())?
            }
            _ => distinct(&some, self.count, ctx),
        };
        let mut lloyd = Lloyd::new(&some, seeds);
        for epoch in 1..=self.epochs {
            let moved = lloyd.assign(|| ctx.keep_going())?;
            ctx.record(epoch, self.epochs, &[("reassigned", moved as f64)])?;
            if moved == 0 {
                break;
            }
            lloyd.recenter(Norm::Euclidean);
        }
        Ok(lloyd.centers)
    }
}

/// Points, each given to a prototype.
pub struct Pooled {
    pub centers: Array2<f64>,
    /// For each prototype, the number of its points and then the sums of their values.
    pub totals: Array2<f64>,
    /// The prototype of each point.
    pub owners: Vec<usize>,
}

impl Pooled {
    /// Gives each point to the nearest of `centers`, and drops those that get none.
    pub fn nearest(
        points: &Array2<f64>,
        values: &Array2<f64>,
        centers: &Array2<f64>,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let winners = Centers::new(centers).try_assign(points, || ctx.keep_going())?;
        let used: indexmap::IndexSet<usize> = winners.iter().map(|&x| x as usize).collect();
        let owners = winners.iter().filter_map(|&x| used.get_index_of(&(x as usize))).collect();
        Ok(Self::new(pick(centers, &Vec::from_iter(used)), owners, values))
    }

    /// Joins equal points.
    pub fn twins(points: &Array2<f64>, values: &Array2<f64>) -> Self {
        let twins = Twins::of(points);
        Self::new(twins.distinct(points), twins.owners, values)
    }

    /// Leaves each point by itself.
    pub fn apart(points: Array2<f64>, values: &Array2<f64>) -> Self {
        Self::new(points, (0..values.nrows()).collect(), values)
    }

    fn new(centers: Array2<f64>, owners: Vec<usize>, values: &Array2<f64>) -> Self {
        let mut totals = Array2::zeros((centers.nrows(), 1 + values.ncols()));
        for (at, &owner) in owners.iter().enumerate() {
            let own = [1.0].iter().chain(row(values, at));
            own.enumerate().for_each(|(column, value)| totals[(owner, column)] += value);
        }
        Self { centers, totals, owners }
    }

    /// For each prototype, the mean of its points' values.
    pub fn means(&self) -> Array2<f64> {
        let means = &self.totals.slice(s![.., 1..]) / &self.totals.slice(s![.., ..1]);
        means.as_standard_layout().into_owned()
    }
}
