//! Tables for the tests.

use rand::RngExt;
use trainyard::math::random::{Random, seeded};

pub const PENGUINS: &str = include_str!("../../examples/penguins.csv");
pub const NEW_PENGUINS: &str = include_str!("../../examples/new-penguins.csv");
/// R. A. Fisher, "The use of multiple measurements in taxonomic problems" (1936), from E. Anderson's measurements.
pub const IRIS: &str = include_str!("../data/iris.csv");

pub const US_ARRESTS: &str = include_str!("../data/us-arrests.csv");

/// Round blobs of unit variance around these `centers`, taken in turn. `blob` names each row's.
pub fn blobs(centers: &[[f64; 2]], rows: usize) -> String {
    generate("x,y,blob", rows, |row, random| {
        let [x, y] = centers[row % centers.len()];
        format!("{},{},b{}", x + noise(random), y + noise(random), row % centers.len())
    })
}

/// A CSV file whose lines come from `line`, which gets the row's number and a seeded generator.
pub fn generate(
    header: &str,
    rows: usize,
    mut line: impl FnMut(usize, &mut Random) -> String,
) -> String {
    let mut random = seeded(0);
    (0..rows).fold(format!("{header}\n"), |file, row| file + &line(row, &mut random) + "\n")
}

/// About standard normal.
pub fn noise(random: &mut Random) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

/// Between −1 and 1.
pub fn uniform(random: &mut Random) -> f64 {
    2.0 * random.random::<f64>() - 1.0
}

/// The numbers in the last column.
pub fn targets(file: &str) -> Vec<f64> {
    file.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
}

pub fn reversed(file: &str) -> String {
    let (header, rows) = file.split_once('\n').unwrap();
    rows.lines().rev().fold(format!("{header}\n"), |file, row| file + row + "\n")
}
