//! What a single cell can mean.

pub mod dates;
pub mod numerals;

const USUAL_MARKERS: [&str; 21] = [
    "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT", "null", "NULL", "?", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "(null)",
];

/// Among categories these can be real values, so they are missing only among numbers.
const MARKERS_AMONG_NUMBERS: [&str; 13] =
    ["none", "na", "n/a", "n.a.", "null", "missing", "-", "--", "–", "—", ".", "..", "..."];

/// The words that stand for a missing value.
#[derive(Clone, Copy, Default)]
pub struct Markers<'a> {
    pub named: Option<&'a [String]>,
}

impl Markers<'_> {
    /// Whether the user named this word. It may be a number, such as -999.
    #[inline]
    pub fn is_named(&self, word: &[u8]) -> bool {
        let is_same = |marker: &[u8]| {
            marker == word || number(marker).is_some_and(|x| number(word) == Some(x))
        };
        self.named.is_some_and(|named| named.iter().any(|marker| is_same(marker.as_bytes())))
    }

    /// Whether the user named this number, however it is written.
    #[inline]
    pub fn is_named_number(&self, value: f64) -> bool {
        self.named.is_some_and(|named| {
            named.iter().any(|marker| number(marker.as_bytes()) == Some(value))
        })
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

/// A cell's value by each of two conventions: a decimal point or a comma, or the day or the month first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readings(pub [Option<f64>; 2]);

impl Readings {
    pub fn certain(value: f64) -> Self {
        Self([Some(value); 2])
    }

    /// The only convention by which the cell can be read.
    pub fn proves(self) -> Option<usize> {
        match self.0 {
            [Some(_), None] => Some(0),
            [None, Some(_)] => Some(1),
            _ => None,
        }
    }

    /// The value, unless that depends on the convention.
    pub fn by_itself(self) -> Option<f64> {
        match self.0 {
            [Some(a), Some(b)] if a != b => None,
            [a, b] => a.or(b),
        }
    }
}

/// The convention that some of `proofs` show and none contradicts.
pub fn agreed(proofs: impl IntoIterator<Item = Option<usize>>) -> Option<usize> {
    let mut proofs = proofs.into_iter().flatten();
    proofs.next().filter(|&first| proofs.all(|proof| proof == first))
}

/// A number as programs write it.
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

/// The spelling under which `yes`, `Yes` and `YES` are one level.
pub fn folded(word: &str) -> &str {
    ["yes", "no", "true", "false"]
        .into_iter()
        .find(|x| x.eq_ignore_ascii_case(word))
        .unwrap_or(word)
}
