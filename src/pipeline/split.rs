//! Which rows train and which test.

use rand::seq::SliceRandom;

use crate::error::{Error, Result, quoted};
use crate::math::random::seeded;
use crate::table::{Column, Values};

/// Both sides are in rising order.
pub struct Split {
    pub train: Vec<u32>,
    pub test: Vec<u32>,
}

/// Rows in units that stay together, lined up so that a split only has to deal them out.
pub struct Lineup<'a> {
    rows: &'a [u32],
    /// For each of `rows`, the place of its unit.
    places: Vec<usize>,
    /// By place: the unit's class. Units of a class are adjacent, unless they follow an order.
    strata: Vec<u32>,
    order_by: Option<&'a Column>,
}

impl<'a> Lineup<'a> {
    /// `classes` holds a code for every row of the table.
    pub fn new(
        rows: &'a [u32],
        classes: Option<&[u32]>,
        group: Option<&Column>,
        order_by: Option<&'a Column>,
        seed: u64,
    ) -> Result<Self> {
        if let Some(column) = order_by
            && let Some(row) = rows.iter().find(|&&row| column.key(row as usize).is_nan())
        {
            let detail = format!(
                "Row {} has no {}, so its order is unknown. Fill it in.",
                row + 1,
                quoted(&column.name)
            );
            return Err(Error::invalid("/order_by", detail));
        }
        if let Some(column) = order_by.filter(|column| !sorts_in_time(column)) {
            let detail = format!(
                "{} holds words, whose order is unknown. Order by numbers or dates.",
                quoted(&column.name)
            );
            return Err(Error::invalid("/order_by", detail));
        }
        // Rows of one moment stay together as a group's do. A row without a group is its own unit.
        let (mut known, mut firsts) = (foldhash::HashMap::default(), Vec::new());
        let order = |row: u32| order_by.map_or(0.0, |column| column.key(row as usize));
        let mut unit_of = |&row: &u32| {
            let key = group
                .or(order_by)
                .map(|column| column.key(row as usize))
                .filter(|key| !key.is_nan());
            let unit = key.map_or(firsts.len(), |key| {
                *known.entry((key + 0.0).to_bits()).or_insert(firsts.len())
            });
            match firsts.get_mut(unit) {
                Some(first) if order(row) < order(*first) => *first = row,
                Some(_) => {}
                None => firsts.push(row),
            }
            unit
        };
        let units: Vec<usize> = rows.iter().map(&mut unit_of).collect();

        let stratum = |unit: usize| classes.map_or(0, |codes| codes[firsts[unit] as usize]);
        let mut lineup: Vec<usize> = (0..firsts.len()).collect();
        if order_by.is_some() {
            lineup.sort_by(|&a, &b| order(firsts[a]).total_cmp(&order(firsts[b])));
        } else {
            lineup.shuffle(&mut seeded(seed));
            lineup.sort_by_key(|&unit| stratum(unit));
        }
        let mut place_of = vec![0; lineup.len()];
        lineup.iter().enumerate().for_each(|(place, &unit)| place_of[unit] = place);
        Ok(Self {
            rows,
            places: units.into_iter().map(|unit| place_of[unit]).collect(),
            strata: lineup.into_iter().map(stratum).collect(),
            order_by,
        })
    }

    /// Tests on `fraction` of each class, or on the last units of an order. Every class keeps a unit to train on.
    pub fn holdout(&self, fraction: f64) -> Split {
        let count = self.strata.len();
        let due = |units: usize| (units as f64 * fraction).round() as usize;
        if self.order_by.is_some() {
            let cut = count.saturating_sub(due(count)).max(1);
            return self.split(|place| Some(place >= cut));
        }
        let (mut is_test, mut taken) = (Vec::with_capacity(count), 0);
        for stratum in self.strata.chunk_by(PartialEq::eq) {
            let take = (due(is_test.len() + stratum.len()) - taken)
                .min(due(stratum.len()) + 1)
                .min(stratum.len() - 1);
            is_test.extend((0..stratum.len()).map(|at| at < take));
            taken += take;
        }
        self.split(|place| Some(is_test[place]))
    }

    pub fn most_folds(&self) -> usize {
        self.strata.len() - usize::from(self.order_by.is_some())
    }

    /// Fold `index` of `folds`. Under an order, each fold trains only on what came before it.
    pub fn fold(&self, index: usize, folds: usize) -> Split {
        if self.order_by.is_none() {
            return self.split(|place| Some(place % folds == index));
        }
        let stage = |place: usize| place * (folds + 1) / self.strata.len();
        self.split(|place| (stage(place) <= index + 1).then(|| stage(place) > index))
    }

    /// `is_test` gives None for a unit that is on neither side.
    fn split(&self, is_test: impl Fn(usize) -> Option<bool>) -> Split {
        let side = |side| {
            self.rows
                .iter()
                .zip(&self.places)
                .filter(|x| is_test(*x.1) == Some(side))
                .map(|x| *x.0)
                .collect()
        };
        let mut split = Split { train: side(false), test: side(true) };
        if let Some(column) = self.order_by {
            // A group that began early can last into the time that is tested.
            let start = split
                .test
                .iter()
                .map(|&row| column.key(row as usize))
                .fold(f64::INFINITY, f64::min);
            split.train.retain(|&row| column.key(row as usize) < start);
        }
        split
    }
}

/// Words sort by their spelling, which is their order in time only for the likes of `2024-Q1` and `week 07`.
fn sorts_in_time(column: &Column) -> bool {
    let Values::Labels(labels) = &column.values else { return true };
    let mut shapes =
        labels.levels.iter().map(|level| level.replace(|c: char| c.is_ascii_digit(), "0"));
    let first = shapes.next().unwrap_or_default();
    let numbers: Vec<_> = first.split(|c| c != '0').filter(|digits| !digits.is_empty()).collect();
    matches!(numbers[..], [_] | ["0000", ..]) && shapes.all(|shape| shape == first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Kind, Numbers};

    fn column(value: impl Fn(u32) -> u32) -> Column {
        let values: Vec<f64> = (0..100).map(|row| value(row).into()).collect();
        Column {
            name: "key".to_owned(),
            kind: Kind::Number,
            values: Values::Numbers(Numbers::pack(&values)),
        }
    }

    #[test]
    fn a_holdout_takes_its_share_of_each_class_and_leaves_a_lone_row() {
        let rows: Vec<u32> = (0..100).collect();
        let classes: Vec<u32> =
            rows.iter().map(|&row| u32::from(row >= 70) + u32::from(row == 99)).collect();
        let Split { train, test } =
            Lineup::new(&rows, Some(&classes), None, None, 0).unwrap().holdout(0.2);
        assert_eq!(
            [0, 1, 2]
                .map(|class| test.iter().filter(|&&row| classes[row as usize] == class).count()),
            [14, 6, 0]
        );
        assert_eq!(train.len(), 80);
    }

    #[test]
    fn folds_test_every_row_once_and_never_part_a_group() {
        let (rows, group): (Vec<u32>, _) = ((0..100).collect(), column(|row| row % 13));
        let lineup = Lineup::new(&rows, None, Some(&group), None, 0).unwrap();
        let mut tested = Vec::new();
        for Split { train, test } in (0..4).map(|index| lineup.fold(index, 4)) {
            assert!(test.iter().all(|a| train.iter().all(|b| a % 13 != b % 13)));
            tested.extend(test);
        }
        tested.sort_unstable();
        assert_eq!(tested, rows);
    }

    #[test]
    fn an_order_never_trains_on_the_present_or_the_future() {
        let day = |row| (row * 37 % 100) / 3;
        let (rows, days): (Vec<u32>, _) = ((0..100).collect(), column(day));
        let lineup = Lineup::new(&rows, None, None, Some(&days), 0).unwrap();
        for Split { train, test } in [lineup.holdout(0.2), lineup.fold(0, 3), lineup.fold(2, 3)] {
            assert!(
                train.iter().map(|&row| day(row)).max().unwrap()
                    < test.iter().map(|&row| day(row)).min().unwrap()
            );
        }
    }
}
