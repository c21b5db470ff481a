//! Classes as a request names them, and the numbers that it gives for each.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Data;
use crate::error::{Error, Result, listed, pointer_to, quoted, suggestion};

/// Priors such as 0.33, 0.33 and 0.33 are meant to sum to 1.
const PRIOR_TOLERANCE: f64 = 0.0101;

/// The classes of the table, of which a nested learner may know only some, or only groups.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    pub names: &'a [Value],
    /// For each of `names`, the learner's own class. Empty where that is the same.
    pub own: &'a [Option<usize>],
}

impl Classes<'_> {
    pub fn own_class(&self, class: usize) -> Option<usize> {
        self.own.get(class).copied().unwrap_or(Some(class))
    }
}

/// A class, as JSON has it or as text.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number", "boolean"]))]
pub struct ClassName(pub Value);

pub fn class_text(class: &Value) -> String {
    class.as_str().map_or_else(|| class.to_string(), str::to_owned)
}

/// The position among `classes` of the one that a request names at `pointer`.
pub fn find_class(classes: &[Value], name: &str, pointer: &str) -> Result<usize> {
    let texts = Vec::from_iter(classes.iter().map(class_text));
    let same_number = || {
        let number = name.trim().parse().ok()?;
        classes.iter().position(|class| class.as_f64() == Some(number))
    };
    crate::table::find_name(&texts, name).or_else(same_number).ok_or_else(|| {
        let hint = suggestion(name, &texts);
        Error::invalid(pointer, format!("There is no class {}. {hint}", quoted(name)))
    })
}

/// An object with an entry for each class, or a list in the order of the classes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum ByClass<T> {
    Named(BTreeMap<String, T>),
    Listed(Vec<T>),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Amount(#[schemars(range(min = 0, max = 1e100))] pub f64);

impl<T> ByClass<T> {
    /// For each of `classes`, its entry and the pointer to that. Only those that are `optional` may lack one.
    pub fn entries(
        &self,
        classes: &[Value],
        pointer: &str,
        optional: impl Fn(usize) -> bool,
    ) -> Result<Vec<Option<(&T, String)>>> {
        let field = quoted(&pointer[1..]);
        let mut entries = vec![None; classes.len()];
        match self {
            Self::Listed(list) if list.len() != classes.len() => {
                let detail = format!(
                    "{field} has {} entries, and needs one for each of {}, in that order.",
                    list.len(),
                    listed(classes.iter().map(class_text))
                );
                return Err(Error::invalid(pointer, detail));
            }
            Self::Listed(list) => {
                entries = Vec::from_iter(
                    (0..).zip(list).map(|(at, x)| Some((x, format!("{pointer}/{at}")))),
                );
            }
            Self::Named(named) => {
                for (name, entry) in named {
                    let own = pointer_to(pointer, name);
                    if entries[find_class(classes, name, &own)?]
                        .replace((entry, own.clone()))
                        .is_some()
                    {
                        let detail =
                            format!("{field} has the class {} twice. Keep one.", quoted(name));
                        return Err(Error::invalid(&own, detail));
                    }
                }
            }
        }
        let lacking =
            (0..classes.len()).filter(|&class| entries[class].is_none() && !optional(class));
        match listed(lacking.map(|class| class_text(&classes[class]))) {
            names if names.is_empty() => Ok(entries),
            names => Err(Error::invalid(
                pointer,
                format!("{field} misses {names}. Give an entry for every class."),
            )),
        }
    }
}

impl ByClass<Amount> {
    /// `unnamed` gives the amount of a class that may be left out.
    pub fn amounts(
        &self,
        classes: &[Value],
        pointer: &str,
        unnamed: impl Fn(usize) -> Option<f64>,
    ) -> Result<Vec<f64>> {
        let entries = self.entries(classes, pointer, |class| unnamed(class).is_some())?;
        let amount = |(class, entry): (usize, Option<(&Amount, String)>)| {
            entry.map(|x| x.0.0).or(unnamed(class))
        };
        Ok(entries.into_iter().enumerate().filter_map(amount).collect())
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Priors {
    Usual(UsualPriors),
    Given(ByClass<Amount>),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UsualPriors {
    Observed,
    Equal,
}

impl Default for Priors {
    fn default() -> Self {
        Self::Usual(UsualPriors::Observed)
    }
}

impl Priors {
    const POINTER: &str = "/params/priors";

    pub fn check(&self, data: &Data) -> Result<()> {
        let Self::Given(given) = self else { return Ok(()) };
        let sum: f64 = given.amounts(data.classes.names, Self::POINTER, |_| None)?.iter().sum();
        if (sum - 1.0).abs() <= PRIOR_TOLERANCE {
            return Ok(());
        }
        let detail =
            format!("`priors` must sum to 1, and these sum to {}.", crate::math::rounded(sum, 6));
        Err(Error::invalid(Self::POINTER, detail))
    }

    /// The prior of each of the learner's classes, which have these `sizes`. One without rows gets none.
    pub fn shares(&self, data: &Data, sizes: &[f64]) -> Result<Vec<f64>> {
        let mut shares = match self {
            Self::Usual(UsualPriors::Observed) => sizes.to_vec(),
            Self::Usual(UsualPriors::Equal) => vec![1.0; sizes.len()],
            Self::Given(given) => {
                // Never quite 0, so that some class is left among any that a nested learner gets.
                let mut shares = vec![1e-300; sizes.len()];
                for (class, prior) in given
                    .amounts(data.classes.names, Self::POINTER, |_| None)?
                    .into_iter()
                    .enumerate()
                {
                    data.classes.own_class(class).into_iter().for_each(|own| shares[own] += prior);
                }
                shares
            }
        };
        shares.iter_mut().zip(sizes).for_each(|(share, &size)| *share *= f64::from(size > 0.0));
        crate::math::normalise(&mut shares);
        Ok(shares)
    }
}
