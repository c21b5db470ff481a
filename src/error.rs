//! What goes wrong, and what was decided on the user's behalf, in words meant for the user.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an error. Programs can rely on these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    MalformedRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    NotReady,
    Conflict,
    TooLarge,
    InvalidRequest,
    InvalidData,
    LimitExceeded,
    QuotaExceeded,
    FitFailed,
    Cancelled,
    Interrupted,
    TooManyRequests,
    StorageFull,
    Internal,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    /// The cause, and the way out.
    pub detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Fault>,
    /// The seconds until it is worth trying again, where that is known.
    #[serde(skip)]
    pub retry_after: Option<u64>,
}

/// The part of a request that an error is about.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// A JSON Pointer into the request's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// A line of the file, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The name of a column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), errors: Vec::new(), retry_after: None }
    }

    /// The field at `pointer` asks for something that cannot be done.
    pub fn invalid(pointer: &str, detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail).at_pointer(pointer)
    }

    /// The rows cannot be used as they are.
    pub fn data(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidData, detail)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(Code::Internal, cause.to_string())
    }

    /// Nothing of this `kind` has the id, or nothing does any more.
    pub fn gone(kind: &str, id: &str) -> Self {
        Self::new(Code::NotFound, format!("There is no {kind} {}.", quoted(id)))
    }

    /// The cause of a fault of our own belongs in the log, and not in a reply.
    pub fn for_users(self) -> Self {
        match self.code {
            Code::Internal => {
                Self::internal("trainyard has a fault. The server's log has the cause.")
            }
            _ => self,
        }
    }

    pub fn at(mut self, place: Place) -> Self {
        self.errors.push(Fault { place, message: self.detail.clone() });
        self
    }

    /// The error of a learner that is nested at `pointer`, and knows only its own part of the request.
    pub fn within(mut self, pointer: &str) -> Self {
        let own = self.errors.iter_mut().filter_map(|fault| fault.place.pointer.as_mut());
        own.filter(|own| own.starts_with("/params")).for_each(|own| own.insert_str(0, pointer));
        self
    }

    pub fn at_pointer(self, pointer: &str) -> Self {
        self.at(Place { pointer: Some(pointer.to_owned()), ..Place::default() })
    }
}

/// Something that the service decided for the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// The first ten warnings with each code, and a count of the rest. A table can have thousands of columns.
    pub fn few_of_each(warnings: impl IntoIterator<Item = Self>) -> Vec<Self> {
        const SHOWN: usize = 10;
        let mut counts = std::collections::BTreeMap::<String, usize>::new();
        let is_shown = |warning: &Self| {
            *counts.entry(warning.code.clone()).and_modify(|count| *count += 1).or_insert(1)
                <= SHOWN
        };
        let mut shown: Vec<Self> = warnings.into_iter().filter(is_shown).collect();
        let rest = counts.into_iter().filter(|&(_, count)| count > SHOWN);
        shown.extend(rest.map(|(code, count)| Self {
            code,
            message: format!("There are {} more such warnings.", count - SHOWN),
        }));
        shown
    }
}

/// A name or value in backticks, cut short so that a message stays readable.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// The first few of `names`, quoted, and how many more there are.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(12).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A sentence that offers the spelling nearest to `given`, or else the choices.
pub fn suggestion<S: AsRef<str>>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let choices: Vec<S> = choices.into_iter().collect();
    let folded = |text: &str| text.chars().take(100).collect::<String>().to_lowercase();
    let given = folded(given);
    let nearest = choices
        .iter()
        .map(|choice| (strsim::jaro_winkler(&given, &folded(choice.as_ref())), choice))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "There are none.".to_owned(),
        Some((likeness, choice)) if likeness > 0.8 => {
            format!("Did you mean {}?", quoted(choice.as_ref()))
        }
        Some(_) => format!("Choose from {}.", listed(&choices)),
    }
}

/// One more step of a JSON Pointer.
pub fn pointer_to(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}
