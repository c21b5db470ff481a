//! Decides a column's type from all of its cells, and reads the cells as that type.

use super::conform::recode;
use super::options::{Invalid, Options};
use super::sheet::Sheet;
use super::words::{self, Markers};
use crate::error::{Error, Place, Result, Warning, listed, quoted};
use crate::table::{Column, Kind, Labels, MISSING, Numbers, Values};

/// Whether whole numbers are few and repeat, as the names of classes do.
pub fn looks_like_classes(distinct: &[f64], cells: usize) -> bool {
    distinct.len() <= 20
        && 3 * distinct.len() <= 2 * cells
        && distinct.iter().all(|x| x.fract() == 0.0)
}

pub struct Typist<'a> {
    /// Absent when the rows come from a stored dataset.
    sheet: Option<&'a dyn Sheet>,
    invalid: Invalid,
    pub markers: Markers<'a>,
}

type Typed = (Column, Option<Warning>);

impl<'a> Typist<'a> {
    pub fn new(sheet: &'a dyn Sheet, options: &Options, markers: Markers<'a>) -> Self {
        Self { sheet: Some(sheet), invalid: options.invalid, markers }
    }

    pub fn for_dataset(markers: Markers<'a>) -> Self {
        Self { sheet: None, invalid: Invalid::Refuse, markers }
    }

    /// Types the sheet's column at `position`, as `kind` if the user gave one.
    pub fn column(
        &self,
        name: &str,
        raw: Values,
        kind: Option<Kind>,
        position: usize,
    ) -> Result<Typed> {
        let column = |kind, values| Column { name: name.to_owned(), kind, values };
        let Values::Labels(words) = raw else { return Ok((column(Kind::Number, raw), None)) };
        let (kind, doubt) =
            kind.map_or_else(|| self.infer(name, &words, position), |kind| (kind, None));
        let (values, warning) = match kind.is_labels() {
            true => self.as_labels(name, &words),
            false => self.as_numbers(name, &words, kind, position, true)?,
        };
        Ok((column(kind, values), doubt.or(warning)))
    }

    /// Reads the column at `position` as a model's column `like`.
    pub fn column_like(&self, like: &Column, raw: Values, position: usize) -> Result<Typed> {
        let (values, warning) = match (raw, &like.values) {
            (Values::Labels(words), Values::Labels(known)) => (
                Values::Labels(recode(&words, &known.levels, |word| self.is_missing_label(word))),
                None,
            ),
            (Values::Labels(words), _) => {
                self.as_numbers(&like.name, &words, like.kind, position, false)?
            }
            (numbers, _) => (numbers, None),
        };
        Ok((Column { name: like.name.clone(), kind: like.kind, values }, warning))
    }

    fn is_missing_label(&self, word: &str) -> bool {
        self.markers.is_missing(word.as_bytes())
    }

    fn is_missing_in_upload(&self, word: &str) -> bool {
        match self.sheet.is_some_and(Sheet::has_null) {
            true => self.markers.is_named(word.as_bytes()),
            false => self.is_missing_label(word),
        }
    }

    fn infer(&self, name: &str, words: &Labels, position: usize) -> (Kind, Option<Warning>) {
        let counts = words.counts(0..words.codes.len());
        let present: Vec<(&str, usize)> = (words.levels.iter().map(String::as_str).zip(counts))
            .filter(|(word, _)| !self.markers.is_missing_among_numbers(word))
            .collect();
        let cells = |words: &[(&str, usize)]| words.iter().map(|word| word.1).sum::<usize>();
        let unreadable = |kind| -> Vec<_> {
            present.iter().copied().filter(|(word, _)| parse(word, kind).is_none()).collect()
        };
        let are_few = |strays: &[_]| strays.len() <= 3 || cells(strays) * 20 <= cells(&present);
        let is_free_text = present.len() >= 20 && present.len() * 10 > cells(&present) * 9;
        let labels = if is_free_text { Kind::Text } else { Kind::Category };

        if present.is_empty() {
            let is_empty = words.levels.iter().all(|word| self.is_missing_in_upload(word));
            return (if is_empty { Kind::Number } else { Kind::Category }, None);
        }
        if words
            .levels
            .iter()
            .all(|word| words::boolean(word).is_some() || self.is_missing_label(word))
        {
            return (Kind::Boolean, None);
        }
        let strays = unreadable(Kind::Datetime);
        if strays.is_empty() || (present.len() - strays.len() >= 10 && are_few(&strays)) {
            return (Kind::Datetime, None);
        }

        let read = |&(word, _): &(&'_ str, usize)| {
            words::number(word.as_bytes())
                .map(|number| (number, words::is_code(word.as_bytes(), number)))
        };
        let (numbers, codes): (Vec<f64>, Vec<bool>) = present.iter().filter_map(read).unzip();
        let has_fractions = numbers.iter().any(|number| number.fract() != 0.0);
        if numbers.is_empty() || (codes.contains(&true) && !has_fractions) {
            return (labels, None);
        }
        let strays = unreadable(Kind::Number);
        if strays.is_empty() {
            let is_quoted = self.sheet.is_some_and(|sheet| sheet.is_quoted(position));
            let are_names = is_quoted && looks_like_classes(&numbers, cells(&present));
            return (if are_names { Kind::Category } else { Kind::Number }, None);
        }
        let are_measurements =
            numbers.len() >= 10 || (has_fractions && numbers.len() > strays.len());
        if are_measurements && are_few(&strays) {
            return (Kind::Number, None);
        }
        let message = format!(
            "Column {} mixes numbers with words such as {}, so it is not read as numbers. \
             `types={name}:number&invalid=missing` would keep only the numbers.",
            quoted(name),
            quoted(strays[0].0)
        );
        (labels, Some(Warning::new("mixed_column", message)))
    }

    fn as_labels(&self, name: &str, words: &Labels) -> (Values, Option<Warning>) {
        let (markers, mut levels): (Vec<_>, Vec<_>) =
            words.levels.iter().partition(|word| self.is_missing_in_upload(word));
        let mut seen = foldhash::HashSet::default();
        levels.retain(|word| seen.insert(words::folded(word)));
        levels.sort_unstable_by_key(|word| words::folded(word));
        let code = |word: &String| {
            let found =
                levels.binary_search_by_key(&words::folded(word), |level| words::folded(level));
            found.map_or(MISSING, |code| code as u32)
        };
        let codes = words.spread(&words.levels.iter().map(code).collect::<Vec<_>>(), MISSING);
        let warning =
            markers.iter().any(|word| !self.markers.is_named(word.as_bytes())).then(|| {
                let (markers, name) = (listed(markers), quoted(name));
                let message = format!(
                    "In column {name}, {markers} is read as missing. `missing=` would keep it."
                );
                Warning::new("missing_marker", message)
            });
        (Values::Labels(Labels { levels: levels.into_iter().cloned().collect(), codes }), warning)
    }

    fn as_numbers(
        &self,
        name: &str,
        words: &Labels,
        kind: Kind,
        position: usize,
        is_upload: bool,
    ) -> Result<(Values, Option<Warning>)> {
        let read = |word: &String| match self.markers.is_missing_among_numbers(word) {
            true => Some(f64::NAN),
            false => parse(word, kind),
        };
        let cells =
            words.spread(&words.levels.iter().map(read).collect::<Vec<_>>(), Some(f64::NAN));
        let numbers: Vec<f64> = cells.iter().map(|cell| cell.unwrap_or(f64::NAN)).collect();
        let values = Values::Numbers(Numbers::pack(&numbers));
        let Some(row) = cells.iter().position(Option::is_none) else { return Ok((values, None)) };

        let (place, location) = match self.sheet {
            Some(sheet) => sheet.locate(row, position),
            None => (
                Place { column: Some(name.to_owned()), ..Place::default() },
                format!("row {}", row + 1),
            ),
        };
        let holds = match kind {
            Kind::Boolean => "true or false",
            Kind::Datetime => "dates",
            _ => "numbers",
        };
        let word = quoted(&words.levels[words.codes[row] as usize]);
        let finding = format!("Column {} holds {holds}, but {location} has {word}.", quoted(name));
        if self.invalid == Invalid::Missing {
            let count = cells.iter().filter(|cell| cell.is_none()).count();
            let message = format!("{finding} Such cells, {count} in all, are read as missing.");
            return Ok((values, Some(Warning::new("invalid_cells", message))));
        }
        let way_out = match (self.sheet, is_upload) {
            (None, _) => "Upload the dataset again with that cell mended.".to_owned(),
            (_, false) => {
                "Mend the cell, or add `invalid=missing` to read it as missing.".to_owned()
            }
            (_, true) => format!(
                "Mend the cell, add `invalid=missing` to read such cells as missing, \
                 or add `types={name}:category`."
            ),
        };
        Err(Error::data(format!("{finding} {way_out}")).at(place))
    }
}

fn parse(word: &str, kind: Kind) -> Option<f64> {
    let number = || words::number(word.as_bytes());
    match kind {
        Kind::Boolean => {
            words::boolean(word).or_else(|| number().filter(|x| [0.0, 1.0].contains(x)))
        }
        Kind::Datetime => words::datetime(word),
        _ => number(),
    }
}
