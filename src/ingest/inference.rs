//! Decides a column's type from all of its distinct words.

use super::cells::{self, Readings, numerals::CURRENCIES};
use super::typing::Typist;
use crate::error::{Warning, quoted};
use crate::table::{Kind, Labels};

/// Whether whole numbers are few and repeat, as the names of classes do.
pub fn looks_like_classes(distinct: &[f64], cells: usize) -> bool {
    distinct.len() <= 20
        && 3 * distinct.len() <= 2 * cells
        && distinct.iter().all(|x| x.fract() == 0.0)
}

/// Each of a column's distinct words, read as one type. None where that fails, or the word is a missing marker.
pub struct Attempt {
    pub readings: Vec<Option<Readings>>,
    /// What the numbers are written with, such as `%` or `kg`.
    pub unit: String,
}

impl Typist<'_> {
    pub fn attempt(&self, words: &[String], kind: Kind) -> Attempt {
        let read = |word: &String| match kind {
            _ if self.markers().is_missing_among_numbers(word) => None,
            Kind::Boolean => {
                let bit = || cells::number(word.as_bytes()).filter(|x| [0.0, 1.0].contains(x));
                Some((Readings::certain(cells::boolean(word).or_else(bit)?), String::new()))
            }
            Kind::Datetime => {
                Some((cells::dates::read(word, self.options.short_year())?, String::new()))
            }
            _ => cells::numerals::read(word)
                .map(|numeral| (numeral.readings, numeral.unit))
                .or_else(|| {
                    // Too long for a person to have typed.
                    Some((Readings::certain(cells::number(word.as_bytes())?), String::new()))
                }),
        };
        let read: Vec<_> = words.iter().map(read).collect();
        let mut tally = indexmap::IndexMap::<&str, usize>::new();
        read.iter().flatten().for_each(|(_, unit)| *tally.entry(unit).or_default() += 1);
        // Accounts put the currency sign on the first row only. Any other unit must be the rule.
        let is_currency = |unit: &str| !unit.is_empty() && CURRENCIES.contains(unit);
        let unit = tally
            .into_iter()
            .rev()
            .max_by_key(|&(unit, count)| (is_currency(unit), count))
            .map_or("", |x| x.0);
        let in_unit = |(readings, own): &(Readings, String)| {
            (own == unit || (own.is_empty() && (unit != "%" || readings.by_itself() == Some(0.0))))
                .then_some(*readings)
        };
        Attempt {
            readings: read.iter().map(|read| read.as_ref().and_then(in_unit)).collect(),
            unit: unit.to_owned(),
        }
    }

    /// The type, a warning if that is in doubt, and the attempt that showed it.
    pub fn infer(
        &self,
        name: &str,
        words: &Labels,
        position: usize,
    ) -> (Kind, Option<Warning>, Option<Attempt>) {
        let (levels, counts) = (&words.levels, words.counts(0..words.codes.len()));
        let present: Vec<usize> = (0..levels.len())
            .filter(|&at| !self.markers().is_missing_among_numbers(&levels[at]))
            .collect();
        let cells = |words: &[usize]| words.iter().map(|&at| counts[at]).sum::<usize>();
        let strays = |attempt: &Attempt| {
            present.iter().copied().filter(|&at| attempt.readings[at].is_none()).collect::<Vec<_>>()
        };
        let are_few = |strays: &[usize]| strays.len() <= 3 || cells(strays) * 20 <= cells(&present);
        let labels = if present.len() >= 20 && present.len() * 10 > cells(&present) * 9 {
            Kind::Text
        } else {
            Kind::Category
        };

        if present.is_empty() {
            let is_empty = levels.iter().all(|word| self.is_missing_in_upload(word));
            return (if is_empty { Kind::Number } else { Kind::Category }, None, None);
        }
        if levels.iter().all(|word| {
            cells::boolean(word).is_some() || self.markers().is_missing(word.as_bytes())
        }) {
            return (Kind::Boolean, None, None);
        }
        let dates = self.attempt(levels, Kind::Datetime);
        let not_dates = strays(&dates);
        if not_dates.is_empty() || (present.len() > 3 * not_dates.len() && are_few(&not_dates)) {
            return (Kind::Datetime, None, Some(dates));
        }

        let attempt = self.attempt(levels, Kind::Number);
        let any_value =
            |at: &usize| attempt.readings[*at].and_then(|readings| readings.0[0].or(readings.0[1]));
        let numbers: Vec<f64> = present.iter().filter_map(any_value).collect();
        let has_fractions = numbers.iter().any(|number| number.fract() != 0.0);
        let is_code = |at: &usize| {
            any_value(at).is_some_and(|number| cells::is_code(levels[*at].as_bytes(), number))
        };
        let strays = strays(&attempt);
        let are_measurements =
            numbers.len() >= 10 || (has_fractions && numbers.len() >= strays.len());
        // `2 stars` and `3 stars` are names, where `2.5 kg` is not.
        let are_names = attempt.unit.contains(char::is_alphabetic) && !are_measurements;
        if numbers.is_empty() || are_names || (!has_fractions && present.iter().any(is_code)) {
            return (labels, None, None);
        }
        if strays.is_empty()
            && self.sheet.is_quoted(position)
            && looks_like_classes(&numbers, cells(&present))
        {
            return (Kind::Category, None, None);
        }
        if strays.is_empty() || (are_measurements && are_few(&strays)) {
            return (Kind::Number, None, Some(attempt));
        }
        let message = format!(
            "Column {} mixes numbers with words such as {}, so it is not read as numbers. \
             `types={name}:number&invalid=missing` would keep only the numbers.",
            quoted(name),
            quoted(&levels[strays[0]])
        );
        (labels, Some(Warning::new("mixed_column", message)), None)
    }
}
