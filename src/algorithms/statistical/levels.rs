//! The values of a category or a boolean, for methods that count them.

use serde::{Deserialize, Serialize};

use crate::learn::Encoder;
use crate::table::{Cell, Column, Kind, MISSING};

/// Their keys, in rising order.
#[derive(Serialize, Deserialize)]
pub struct Levels(Vec<f64>);

impl Levels {
    /// Those that `encoder` knows of `column`, its feature number `feature`. None for a quantity.
    pub fn of(encoder: &Encoder, feature: usize, column: &Column) -> Option<Self> {
        match column.kind {
            Kind::Boolean => Some(Self(vec![0.0, 1.0])),
            Kind::Number | Kind::Datetime => None,
            Kind::Category | Kind::Text => {
                let codes = encoder.level_codes(feature).iter().filter(|&&code| code != MISSING);
                Some(Self(codes.map(|&code| code.into()).collect()))
            }
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// None for a cell that is missing or unknown.
    pub fn slot(&self, column: &Column, row: u32) -> Option<usize> {
        let key = column.key(row as usize);
        self.0.binary_search_by(|own| own.total_cmp(&key)).ok()
    }

    pub fn cells<'a>(&self, column: &'a Column) -> impl Iterator<Item = Cell<'a>> {
        self.0.iter().map(|&key| column.cell_of(key))
    }
}
