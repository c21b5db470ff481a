//! What a single cell can mean.

use jiff::{Timestamp, civil::DateTime, tz::Offset};

const USUAL_MARKERS: [&str; 13] =
    ["NA", "N/A", "n/a", "<NA>", "#N/A", "NaN", "nan", "NAN", "NaT", "null", "NULL", "?", "\\N"];

/// Among categories these can be real values, so they are missing only among numbers.
const MARKERS_AMONG_NUMBERS: [&str; 9] = ["none", "na", "n/a", "n.a.", "null", "-", "--", "—", "."];

/// The words that stand for a missing value.
pub struct Markers<'a> {
    named: Option<&'a [String]>,
}

impl<'a> Markers<'a> {
    pub fn new(named: Option<&'a [String]>) -> Self {
        Self { named }
    }

    /// Whether the user named this word. It may be a number, such as -999.
    #[inline]
    pub fn is_named(&self, word: &[u8]) -> bool {
        let is_same = |marker: &[u8]| {
            marker == word || number(marker).is_some_and(|x| number(word) == Some(x))
        };
        self.named.is_some_and(|named| named.iter().any(|marker| is_same(marker.as_bytes())))
    }

    pub fn is_missing(&self, word: &[u8]) -> bool {
        let is_usual = || USUAL_MARKERS.iter().any(|marker| marker.as_bytes() == word);
        word.is_empty() || self.is_named(word) || (self.named.is_none() && is_usual())
    }

    pub fn is_missing_among_numbers(&self, word: &str) -> bool {
        let is_usual =
            || MARKERS_AMONG_NUMBERS.iter().any(|marker| marker.eq_ignore_ascii_case(word));
        self.is_missing(word.as_bytes()) || (self.named.is_none() && is_usual())
    }
}

#[inline]
pub fn number(word: &[u8]) -> Option<f64> {
    fast_float2::parse(word).ok().filter(|number: &f64| number.is_finite())
}

/// Whether a number's digits would not survive: it has a leading zero, or is too long.
#[inline]
pub fn is_code(word: &[u8], number: f64) -> bool {
    let is_padded = word.len() > 1 && word[0] == b'0' && word[1] != b'.';
    let is_long = number.abs() >= (1_u64 << 53) as f64;
    (is_padded || is_long) && word[1..].iter().all(u8::is_ascii_digit)
}

pub fn boolean(word: &str) -> Option<f64> {
    ["false", "true"].iter().position(|name| name.eq_ignore_ascii_case(word)).map(|at| at as f64)
}

/// Seconds since 1970 of an ISO 8601 date or time. One without an offset is taken as UTC.
pub fn datetime(word: &str) -> Option<f64> {
    if word.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let instant =
        word.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(word.parse::<DateTime>()?));
    Some(instant.ok()?.as_microsecond() as f64 / 1e6)
}

/// The spelling under which `yes`, `Yes` and `YES` are one level.
pub fn folded(word: &str) -> &str {
    ["yes", "no", "true", "false"]
        .into_iter()
        .find(|x| x.eq_ignore_ascii_case(word))
        .unwrap_or(word)
}
