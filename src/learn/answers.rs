//! What a model says about rows.

use ndarray::Array2;

/// A model's answers, a row for each row asked.
pub struct Answers {
    pub output: Output,
    pub notes: Vec<Note>,
}

/// Something more that is said of each row, under its own name.
pub struct Note {
    pub name: &'static str,
    pub kind: NoteKind,
    /// One column, unless the kind is a list.
    pub values: Array2<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NoteKind {
    Number,
    Boolean,
    /// A number for each class or cluster.
    List,
    /// 1 for an answer to be wary of, with what is then wrong.
    Flag(&'static str),
}

impl Note {
    pub fn new(name: &'static str, kind: NoteKind, values: Vec<f64>) -> Self {
        Self { name, kind, values: ndarray::Array1::from(values).insert_axis(ndarray::Axis(1)) }
    }

    /// Raises among `all`, which are about `count` rows, the flags among a nested model's `notes`.
    /// `places` pairs each row of that model's that matters with its place among all.
    pub fn raise_flags(
        all: &mut Vec<Self>,
        count: usize,
        notes: &[Self],
        places: impl Iterator<Item = (usize, usize)> + Clone,
    ) {
        for note in notes.iter().filter(|note| matches!(note.kind, NoteKind::Flag(_))) {
            let at = all.iter().position(|own| own.name == note.name).unwrap_or_else(|| {
                all.push(Self::new(note.name, note.kind, vec![0.0; count]));
                all.len() - 1
            });
            for (_, place) in places.clone().filter(|&(row, _)| note.values[(row, 0)] > 0.0) {
                all[at].values[(place, 0)] = 1.0;
            }
        }
    }
}

impl From<Output> for Answers {
    fn from(output: Output) -> Self {
        Self { output, notes: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Output {
    /// A column for each class.
    Probabilities(Array2<f64>),
    /// A classifier's probabilities, and the class that its decision rule makes of each row.
    Decided(Array2<f64>, Vec<u32>),
    /// A column for each target or component.
    Numbers(Array2<f64>),
    Clusters(Vec<u32>),
}

impl Output {
    /// The probabilities or the numbers of a model that is no clusterer.
    pub fn into_matrix(self) -> Array2<f64> {
        match self {
            Self::Probabilities(values) | Self::Decided(values, _) | Self::Numbers(values) => {
                values
            }
            Self::Clusters(_) => unreachable!("a model answers as its task demands"),
        }
    }

    /// The first row whose answer is NaN or infinite.
    pub fn first_not_finite(&self) -> Option<usize> {
        let (Self::Probabilities(values) | Self::Numbers(values)) = self else { return None };
        crate::math::flat(values).iter().position(|x| !x.is_finite()).map(|at| at / values.ncols())
    }

    /// The rows of `parts`, which are of one kind, one after another.
    pub fn joined(parts: Vec<Self>) -> Option<Self> {
        let append = |all: &mut Array2<f64>, part: &Array2<f64>| {
            all.append(ndarray::Axis(0), part.view()).expect("the parts are equally wide");
        };
        parts.into_iter().reduce(|mut all, part| {
            match (&mut all, part) {
                (Self::Clusters(all), Self::Clusters(part)) => all.extend(part),
                (Self::Decided(all, classes), Self::Decided(part, more)) => {
                    append(all, &part);
                    classes.extend(more);
                }
                (Self::Probabilities(all), Self::Probabilities(part))
                | (Self::Numbers(all), Self::Numbers(part)) => append(all, &part),
                _ => unreachable!("the parts are of one kind"),
            }
            all
        })
    }
}
