//! How a table's file was written. A later cell that is ambiguous by itself is read the same way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dialect {
    /// The words that the uploader named as missing values, in place of the usual ones.
    pub markers: Option<Vec<String>>,
    /// The usual markers that were read as missing among categories.
    pub marked: Vec<String>,
    pub decimal: Option<Decimal>,
    pub dates: Option<DateOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl Decimal {
    pub const ALL: [Self; 2] = [Self::Point, Self::Comma];
}

impl DateOrder {
    pub const ALL: [Self; 2] = [Self::DayFirst, Self::MonthFirst];
}
