//! The decisions whose worst class is least at risk. They are Bayes's, under the least favourable priors (Wald, 1945).

use super::{Decider, Labelled, Way};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::argmax;

const ROUNDS_PER_CLASS: usize = 60;
const MOST_WORK: usize = 1 << 32;
/// As a logarithm. A model that overfits needs factors this large to change its mind.
const LARGEST_FACTOR: f64 = 600.0;

impl Decider {
    /// Each round raises the prior of the class that is most at risk: by a longer step
    /// if it also was in the last round, and by a shorter one if it has come back.
    pub fn set_minimax(&mut self, held: &Labelled, ctx: &FitCtx) -> Result<()> {
        let count = held.probabilities.ncols();
        let sizes = held.weights.by_class(&held.codes, count);
        if sizes.contains(&0.0) {
            ctx.warn("class_not_held_out", "Some class is too rare to have a row among those that set `minimax`, so its risk is not guarded.");
        }
        let rounds = (ROUNDS_PER_CLASS * count)
            .min(MOST_WORK / (held.codes.len() * self.work_per_row()).max(1) + 1);
        let equal =
            |&size: &f64| if size > 0.0 { (sizes[argmax(&sizes)] / size).ln() } else { 0.0 };
        let (mut logs, mut steps) = (Vec::from_iter(sizes.iter().map(equal)), vec![0.5; count]);
        let (mut best, mut last) = ((f64::INFINITY, self.way.clone()), usize::MAX);
        for round in 0..rounds {
            ctx.advance(round, rounds)?;
            let top = logs[argmax(&logs)];
            self.way = Way::OtherPriors(
                logs.iter().map(|log| (log - top).max(-LARGEST_FACTOR).exp()).collect(),
                self.loss.clone(),
            );
            let mut risks = vec![0.0; count];
            for ((_, truth, weight), decided) in held.rows().zip(self.decide(&held.probabilities)) {
                risks[truth] += weight * self.costs(truth)(decided as usize) / sizes[truth];
            }
            let worst = argmax(&risks);
            if risks[worst] < best.0 {
                best = (risks[worst], self.way.clone());
            }
            if best.0 == 0.0 {
                break;
            }
            steps[worst] = f64::min(steps[worst] * if worst == last { 1.3 } else { 0.7 }, 50.0);
            (logs[worst], last) = (logs[worst] + steps[worst], worst);
        }
        self.way = best.1;
        Ok(())
    }
}
