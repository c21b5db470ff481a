//! Tables for the tests.

use rand::RngExt;
use trainyard::math::random::{Random, seeded};

pub const PENGUINS: &str = include_str!("../../examples/penguins.csv");
pub const NEW_PENGUINS: &str = include_str!("../../examples/new-penguins.csv");
/// R. A. Fisher, "The use of multiple measurements in taxonomic problems" (1936), from E. Anderson's measurements.
pub const IRIS: &str = include_str!("../data/iris.csv");

pub const US_ARRESTS: &str = include_str!("../data/us-arrests.csv");

pub const BUYS_COMPUTER: &str = include_str!("../data/buys-computer.csv");
pub const XOR: &str = "x,y,kind\n0,0,even\n0,1,odd\n1,0,odd\n1,1,even\n";

/// `ok` rows from N(0, 1), and in every `period` one `fault` from N(2, 1). `seed` makes other rows.
pub fn two_gaussians(rows: usize, period: usize, seed: u64) -> String {
    let mut random = seeded(seed);
    generate("x,state", rows, |row, _| {
        let (radius, turn): (f64, f64) = (random.random(), random.random());
        let x = (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos();
        if row % period == 0 { format!("{:.5},fault", x + 2.0) } else { format!("{x:.5},ok") }
    })
}

/// So many evenly spaced values of `x`, each in the middle of its step.
pub fn grid(low: f64, high: f64, steps: usize) -> String {
    generate("x", steps, |at, _| {
        format!("{}", low + (high - low) * (at as f64 + 0.5) / steps as f64)
    })
}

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
