//! One value of a table, as users see it in JSON and in text.

use std::fmt;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Kind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Missing,
    Number(f64),
    Boolean(bool),
    Datetime(f64),
    Text(&'a str),
}

impl Cell<'_> {
    pub fn of_number(kind: Kind, number: f64) -> Self {
        match kind {
            _ if number.is_nan() => Self::Missing,
            Kind::Boolean => Self::Boolean(number != 0.0),
            Kind::Datetime => Self::Datetime(number),
            _ => Self::Number(number),
        }
    }

    pub fn to_json(self) -> Value {
        serde_json::json!(self)
    }
}

fn whole(number: f64) -> Option<i64> {
    Some(number as i64).filter(|&whole| whole as f64 == number && whole.unsigned_abs() <= 1 << 53)
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Number(number) => match whole(number) {
                Some(whole) => whole.fmt(out),
                None => out.write_str(zmij::Buffer::new().format(number)),
            },
            Self::Boolean(value) => value.fmt(out),
            Self::Datetime(seconds) => {
                let instant = Timestamp::from_microsecond((seconds * 1e6).round() as i64);
                let text = instant.unwrap_or(Timestamp::MAX).to_string();
                out.write_str(text.trim_end_matches("T00:00:00Z"))
            }
            Self::Text(text) => out.write_str(text),
        }
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Missing => to.serialize_none(),
            Self::Number(number) => match whole(number) {
                Some(whole) => to.serialize_i64(whole),
                None => to.serialize_f64(number),
            },
            Self::Boolean(value) => to.serialize_bool(value),
            Self::Datetime(_) => to.collect_str(self),
            Self::Text(text) => to.serialize_str(text),
        }
    }
}
