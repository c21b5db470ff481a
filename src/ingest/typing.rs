//! Reads a column's cells as a type, by the conventions that the file shows.

use parking_lot::Mutex;

use super::cells::{self, Markers, Readings, agreed};
use super::conform::recode;
use super::inference::Attempt;
use super::no_rows;
use super::options::{Invalid, Options};
use super::sheet::{Plain, Sheet, Want};
use crate::error::{Error, Result, Warning, listed, quoted};
use crate::table::{Column, DateOrder, Decimal, Dialect, Kind, Labels, MISSING, Numbers, Values};

/// So many distinct words of a column are enough to show what the rest of the file follows.
const WITNESSES: usize = 2000;

pub struct Typist<'a> {
    pub sheet: &'a dyn Sheet,
    pub options: &'a Options,
    named_markers: Option<Vec<String>>,
    /// What settles a cell that its own column leaves open.
    decimal: Option<Decimal>,
    dates: Option<DateOrder>,
    is_upload: bool,
    /// The usual markers that were met among labels.
    marked: Mutex<std::collections::BTreeSet<String>>,
}

impl<'a> Typist<'a> {
    /// Reads the wanted columns, as plain numbers or else as words. `trained` is the dialect of a model's dataset.
    pub fn read(
        sheet: &'a dyn Sheet,
        options: &'a Options,
        wants: &[Want],
        trained: Option<&Dialect>,
    ) -> Result<(Self, usize, Vec<Values>)> {
        let mut typist = Self {
            sheet,
            options,
            named_markers: options.markers().or_else(|| trained?.markers.clone()),
            decimal: options.decimal.or_else(|| sheet.decimal()),
            dates: options.date_order(),
            is_upload: trained.is_none(),
            marked: Mutex::default(),
        };
        let read = |typist: &Self| {
            sheet.read(wants, Plain { markers: typist.markers(), decimal: typist.decimal })
        };
        let (rows, mut raw) = read(&typist)?;
        if rows == 0 {
            return Err(no_rows());
        }
        if typist.decimal.is_none() {
            let shown = typist.shown_by(&raw, wants, Kind::Number).map(|at| Decimal::ALL[at]);
            let shown =
                shown.filter(|&decimal| decimal == Decimal::Point || !sheet.is_comma_separated());
            typist.decimal = shown.or_else(|| trained?.decimal);
            // What passed for 1.2 was then 1.200.
            if typist.decimal == Some(Decimal::Comma) && !sheet.is_comma_separated() {
                raw = read(&typist)?.1;
            }
        }
        let shown = || typist.shown_by(&raw, wants, Kind::Datetime).map(|at| DateOrder::ALL[at]);
        typist.dates = typist.dates.or_else(shown).or_else(|| trained?.dates);
        Ok((typist, rows, raw))
    }

    /// The convention that the columns which read wholly as `kind` agree on.
    fn shown_by(&self, raw: &[Values], wants: &[Want], kind: Kind) -> Option<usize> {
        agreed(raw.iter().zip(wants).map(|(values, want)| {
            let Values::Labels(words) = values else { return None };
            let words = &words.levels[..words.levels.len().min(WITNESSES)];
            let attempt =
                want.kind.is_none_or(|wanted| wanted == kind).then(|| self.attempt(words, kind))?;
            let is_stray = |(word, read): (&String, &Option<_>)| {
                read.is_none() && !self.markers().is_missing_among_numbers(word)
            };
            let proofs = attempt.readings.iter().flatten().map(|readings| readings.proves());
            agreed(proofs).filter(|_| !words.iter().zip(&attempt.readings).any(is_stray))
        }))
    }

    pub fn markers(&self) -> Markers<'_> {
        Markers { named: self.named_markers.as_deref() }
    }

    /// Plain numbers with decimal commas are read without a word, so the file gets one warning for all.
    pub fn decimal_warning(&self) -> Option<Warning> {
        let message =
            "Numbers are read with a decimal comma. `decimal=.` would read them with a point.";
        (self.decimal == Some(Decimal::Comma) && self.options.decimal.is_none())
            .then(|| Warning::new("notation", message))
    }

    pub fn dialect(self) -> Dialect {
        let marked = self.marked.into_inner().into_iter().collect();
        Dialect { markers: self.named_markers, marked, decimal: self.decimal, dates: self.dates }
    }

    pub fn is_missing_in_upload(&self, word: &str) -> bool {
        let (markers, word) = (self.markers(), word.as_bytes());
        if self.sheet.has_null() { markers.is_named(word) } else { markers.is_missing(word) }
    }

    /// Types a column of a new dataset.
    pub fn column(&self, name: String, raw: Values, want: Want) -> Result<(Column, Vec<Warning>)> {
        let Values::Labels(words) = raw else {
            return Ok((
                Column { name, kind: want.kind.unwrap_or(Kind::Number), values: raw },
                Vec::new(),
            ));
        };
        let (kind, doubt, attempt) = want
            .kind
            .map_or_else(|| self.infer(&name, &words, want.position), |kind| (kind, None, None));
        let mut warnings = Vec::from_iter(doubt);
        let values = match kind.is_labels() {
            true => self.as_labels(&name, &words, &mut warnings),
            false => {
                let attempt = attempt.unwrap_or_else(|| self.attempt(&words.levels, kind));
                self.as_numbers(
                    &Subject { name: &name, words: &words, kind, position: want.position },
                    &attempt,
                    &mut warnings,
                )?
            }
        };
        Ok((Column { name, kind, values }, warnings))
    }

    /// Reads `words` as a model's column `like`.
    pub fn values_like(
        &self,
        like: &Column,
        words: &Labels,
        position: usize,
        warnings: &mut Vec<Warning>,
    ) -> Result<Values> {
        if let Values::Labels(known) = &like.values {
            return Ok(Values::Labels(recode(words, &known.levels, |word| {
                self.markers().is_missing(word.as_bytes())
            })));
        }
        let subject = Subject { name: &like.name, words, kind: like.kind, position };
        self.as_numbers(&subject, &self.attempt(&words.levels, like.kind), warnings)
    }

    fn as_labels(&self, name: &str, words: &Labels, warnings: &mut Vec<Warning>) -> Values {
        let (mut markers, mut levels): (Vec<_>, Vec<_>) =
            words.levels.iter().partition(|word| self.is_missing_in_upload(word));
        let mut seen = foldhash::HashSet::default();
        levels.retain(|word| seen.insert(cells::folded(word)));
        levels.sort_unstable_by_key(|word| cells::folded(word));
        let code = |word: &String| {
            let found =
                levels.binary_search_by_key(&cells::folded(word), |level| cells::folded(level));
            found.map_or(MISSING, |code| code as u32)
        };
        let codes = words.spread(&words.levels.iter().map(code).collect::<Vec<_>>(), MISSING);
        markers.retain(|word| !self.markers().is_named(word.as_bytes()));
        if !markers.is_empty() {
            let message = format!(
                "In column {}, {} is read as missing. `missing=` would keep it.",
                quoted(name),
                listed(&markers)
            );
            warnings.push(Warning::new("missing_marker", message));
            self.marked.lock().extend(markers.into_iter().cloned());
        }
        Values::Labels(Labels { levels: levels.into_iter().cloned().collect(), codes })
    }

    fn as_numbers(
        &self,
        subject: &Subject,
        attempt: &Attempt,
        warnings: &mut Vec<Warning>,
    ) -> Result<Values> {
        let Subject { name, words, kind, position } = *subject;
        let (forced, of_file) = match kind {
            Kind::Datetime => {
                (self.options.date_order().map(|x| x as usize), self.dates.map(|x| x as usize))
            }
            _ => (self.options.decimal.map(|x| x as usize), self.decimal.map(|x| x as usize)),
        };
        let proofs = || attempt.readings.iter().flatten().filter_map(|readings| readings.proves());
        let convention =
            if proofs().next().is_some() { agreed(proofs().map(Some)) } else { of_file };
        let value = |(word, readings): (&String, &Option<Readings>)| match (*readings, forced) {
            (None, _) => self
                .markers()
                .is_missing_among_numbers(word)
                .then_some(f64::NAN)
                .ok_or(Trouble::Unreadable),
            (Some(readings), Some(forced)) => readings.0[forced].ok_or(Trouble::Unreadable),
            (Some(readings), None) => {
                let is_point_meant = convention.is_none() || self.sheet.has_own_numbers(position);
                let by_point = readings.0[0]
                    .filter(|_| kind == Kind::Number && is_point_meant && word.contains('.'));
                readings
                    .by_itself()
                    .or(by_point)
                    .or_else(|| readings.0[convention?])
                    .ok_or(Trouble::Ambiguous)
            }
        };
        let unmarked = |value: Result<f64, Trouble>| {
            value.map(|x| if self.markers().is_named_number(x) { f64::NAN } else { x })
        };
        let by_level: Vec<_> =
            words.levels.iter().zip(&attempt.readings).map(value).map(unmarked).collect();
        let cells = words.spread(&by_level, Ok(f64::NAN));
        let first = |trouble| cells.iter().position(|cell| *cell == Err(trouble));
        if let Some(row) = first(Trouble::Ambiguous) {
            return Err(self.ambiguity(subject, row));
        }
        if let Some(row) = first(Trouble::Unreadable) {
            warnings.push(self.unreadable(
                subject,
                row,
                cells.iter().filter(|cell| cell.is_err()).count(),
            )?);
        }

        // One example shows how the column's notation was taken.
        let is_notable = |&at: &usize| {
            let is_open =
                attempt.readings[at].is_some_and(|readings| readings.by_itself().is_none());
            let is_dressed =
                kind == Kind::Number && cells::number(words.levels[at].as_bytes()).is_none();
            by_level[at].is_ok_and(|x| !x.is_nan())
                && (is_open || (is_dressed && (self.is_upload || !attempt.unit.is_empty())))
        };
        if let Some(at) = (0..by_level.len()).find(is_notable) {
            let value = crate::table::Cell::of_number(kind, by_level[at].unwrap_or_default());
            let message = format!(
                "In column {}, {} is read as {value}, and the rest alike.",
                quoted(name),
                quoted(&words.levels[at])
            );
            warnings.push(Warning::new("notation", message));
        }
        Ok(Values::Numbers(Numbers::pack(
            &cells.iter().map(|cell| cell.unwrap_or(f64::NAN)).collect::<Vec<_>>(),
        )))
    }

    fn ambiguity(&self, subject: &Subject, row: usize) -> Error {
        let (place, location) = self.sheet.locate(row, subject.position);
        let question = match subject.kind {
            Kind::Datetime => {
                "whether the day or the month comes first. Add `dates=dmy` or `dates=mdy`"
            }
            _ => "whether its comma marks decimals or thousands. Add `decimal=,` or `decimal=.`",
        };
        let (name, word) = (quoted(subject.name), subject.word(row));
        Error::data(format!(
            "In column {name}, {location} has {word}, and nothing shows {question}."
        ))
        .at(place)
    }

    /// The refusal of `count` unreadable cells, or a warning if the user has allowed them.
    fn unreadable(&self, subject: &Subject, row: usize, count: usize) -> Result<Warning> {
        let (name, (place, location)) = (subject.name, self.sheet.locate(row, subject.position));
        let holds = match subject.kind {
            Kind::Boolean => "true or false",
            Kind::Datetime => "dates",
            _ => "numbers",
        };
        let finding = format!(
            "Column {} holds {holds}, but {location} has {}.",
            quoted(name),
            subject.word(row)
        );
        if self.options.invalid == Invalid::Missing {
            return Ok(Warning::new(
                "invalid_cells",
                format!("{finding} Such cells, {count} in all, are read as missing."),
            ));
        }
        let mut detail = format!(
            "{finding} Mend the cell, or send the file with `invalid=missing` to read such cells as missing"
        );
        if self.is_upload {
            detail += &format!(", or with `types={name}:category`");
        }
        if row == 0 && place.line.is_some() {
            detail += ". If that row belongs to the header, add `header=2`";
        }
        Err(Error::data(detail + ".").at(place))
    }
}

/// A column that is being read as numbers, booleans or dates.
#[derive(Clone, Copy)]
struct Subject<'a> {
    name: &'a str,
    words: &'a Labels,
    kind: Kind,
    position: usize,
}

impl Subject<'_> {
    fn word(&self, row: usize) -> String {
        quoted(&self.words.levels[self.words.codes[row] as usize])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Unreadable,
    Ambiguous,
}
