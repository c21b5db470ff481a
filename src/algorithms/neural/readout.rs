//! Targets as numbers that least squares can aim at, and the way back.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::learn::{Data, Names, Output, Task, sharpness};
use crate::math::{flat, flat_mut, softmax};

#[derive(Serialize, Deserialize)]
pub struct Readout {
    task: Task,
    /// The mean and the deviation of each numeric target.
    units: Vec<(f64, f64)>,
    /// Class scores times this give the probabilities, by softmax.
    sharpness: Option<f64>,
}

impl Readout {
    /// Also gives what to aim at: the standardised targets, or an indicator of each class.
    pub fn new(data: &Data) -> (Self, Array2<f64>) {
        let mut target = data.targets();
        (
            Self { task: data.task(), units: target.standardise(), sharpness: None },
            target.into_matrix(),
        )
    }

    pub fn has_classes(&self) -> bool {
        self.task == Task::Classification
    }

    /// The offset and the factor that bring a score of this `output` to the user's units.
    pub fn unit(&self, output: usize) -> (f64, f64) {
        self.units.get(output).copied().unwrap_or((0.0, 1.0))
    }

    pub fn calibrate(&mut self, scores: &Array2<f64>, wanted: &Array2<f64>) {
        self.sharpness = Some(sharpness(scores, wanted));
    }

    pub fn output(&self, mut scores: Array2<f64>) -> Output {
        let width = scores.ncols();
        for row in flat_mut(&mut scores).chunks_mut(width) {
            row.iter_mut().zip(&self.units).for_each(|(x, (mean, std))| *x = mean + std * *x);
            if let Some(sharpness) = self.sharpness {
                row.iter_mut().for_each(|score| *score *= sharpness);
                softmax(row);
            }
        }
        self.task.output(scores)
    }

    /// The mean squared error in the user's units, from each output's sum of squared `misses` over so many `rows`.
    pub fn mean_squared_error(&self, misses: &ndarray::Array1<f64>, rows: f64) -> f64 {
        let each =
            misses.iter().enumerate().map(|(at, sum)| sum.max(0.0) * self.unit(at).1.powi(2));
        each.sum::<f64>() / rows / misses.len() as f64
    }

    /// For each output, the start of its details.
    pub fn name_outputs(&self, names: &Names) -> Vec<Map<String, Value>> {
        let key = if self.has_classes() { "class" } else { "target" };
        names.outputs.iter().map(|name| Map::from_iter([(key.to_owned(), name.clone())])).collect()
    }

    pub fn sharpness(&self) -> Option<f64> {
        self.sharpness
    }

    /// `scores`, a row for each unit of a network, in the user's units and without softmax.
    pub fn rows_in_units<'a>(&'a self, scores: &'a Array2<f64>) -> impl Iterator<Item = Vec<f64>> {
        let convert = |(at, score): (usize, &f64)| self.unit(at).0 + self.unit(at).1 * score;
        flat(scores)
            .chunks(scores.ncols())
            .map(move |row| row.iter().enumerate().map(convert).collect())
    }
}
