//! A network as a formula in the user's names and units.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::network::{Network, Node, Range};
use crate::math::rounded;
use crate::table::Cell;

/// A variable whose mean is over so many deviations from zero is written as an offset, since its powers would cancel.
const FAR_OFF: f64 = 30.0;
/// A term that never adds this share of the target's deviation is rounding.
const NEGLIGIBLE: f64 = 1e-10;

/// A variable, whose value in the user's units is `center + unit × ` its value in the network.
pub struct Variable {
    pub name: String,
    pub center: f64,
    pub unit: f64,
    pub range: Range,
}

impl Variable {
    fn origin(&self) -> f64 {
        let ratio = self.center.abs() / self.unit;
        if ratio > FAR_OFF { rounded(self.center, ratio.log10() as usize + 2) } else { 0.0 }
    }

    fn in_units(&self) -> [f64; 2] {
        [self.range.0, self.range.1].map(|end| self.center + self.unit * end)
    }

    fn symbol(&self) -> String {
        let is_plain = self.name.starts_with(|c: char| !c.is_numeric())
            && self.name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_plain { self.name.clone() } else { format!("`{}`", self.name.replace('`', "``")) }
    }

    fn factor(&self) -> String {
        match self.origin() {
            0.0 => self.symbol(),
            origin => format!(
                "({} {} {})",
                self.symbol(),
                if origin < 0.0 { '+' } else { '-' },
                Cell::Number(origin.abs())
            ),
        }
    }
}

/// The `formula` of an `output` with its offset and factor, the `inputs` in it, and the `ranges` within which it holds.
pub fn describe(
    network: &Network,
    mut variables: Vec<Variable>,
    (output, center, unit): (&str, f64, f64),
) -> Map<String, Value> {
    let (count, unit) = (variables.len(), if unit > 0.0 { unit } else { 1.0 });
    let mut prefix = "z".to_owned();
    let is_taken = |name: &str, prefix: &str| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.parse::<usize>().is_ok())
    };
    while variables.iter().map(|x| &x.name[..]).chain([output]).any(|name| is_taken(name, &prefix))
    {
        prefix.push('z');
    }
    // Deep networks pass on and enlarge their coefficients' rounding.
    let digits = if network.nodes.len() == 1 { 12 } else { 15 };
    let (mut steps, mut used) = (Vec::new(), std::collections::BTreeSet::new());
    for (at, node) in network.nodes.iter().enumerate() {
        let name = if at + 1 == network.nodes.len() {
            output.to_owned()
        } else {
            format!("{prefix}{}", at + 1)
        };
        let own = Variable { name, center, unit, range: node.range };
        let terms = expand(node, &own, &variables);
        used.extend(terms.iter().flat_map(|term| term.0.clone()).chain([variables.len()]));
        steps.push(format!("{} = {}", own.symbol(), spell(&terms, &variables, digits)));
        variables.push(own);
    }
    let inputs: Vec<&str> = used.range(..count).map(|&at| &variables[at].name[..]).collect();
    let ranges: Map<_, _> = used
        .iter()
        .map(|&at| (variables[at].name.clone(), json!(variables[at].in_units())))
        .collect();
    let parts = [
        ("formula", json!(steps.join("; "))),
        ("inputs", json!(inputs)),
        ("ranges", ranges.into()),
    ];
    parts.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// The terms of `node`, whose value is `own`, multiplied out in the user's units.
fn expand(node: &Node, own: &Variable, variables: &[Variable]) -> Vec<(Vec<usize>, f64)> {
    let mut sums = BTreeMap::from([(Vec::new(), own.center)]);
    for term in &node.terms {
        let mut parts = vec![(Vec::new(), own.unit * term.coefficient)];
        for &at in &term.factors {
            let Variable { center, unit, .. } = variables[at];
            let shift = (variables[at].origin() - center) / unit;
            let both = |(factors, x): (Vec<usize>, f64)| {
                [([&factors[..], &[at]].concat(), x / unit), (factors, x * shift)]
            };
            parts = parts.into_iter().flat_map(both).collect();
        }
        for (mut factors, coefficient) in parts {
            factors.sort_unstable();
            *sums.entry(factors).or_default() += coefficient;
        }
    }
    let size = |&at: &usize| {
        variables[at]
            .in_units()
            .map(|end| (end - variables[at].origin()).abs())
            .into_iter()
            .fold(0.0, f64::max)
    };
    let matters = |(factors, x): &(Vec<usize>, f64)| {
        x.abs() * factors.iter().map(size).product::<f64>() > NEGLIGIBLE * own.unit
    };
    let mut terms: Vec<_> = sums.into_iter().filter(matters).collect();
    terms.sort_by_key(|(factors, _)| (factors.len(), factors.first() == factors.last()));
    terms
}

fn spell(terms: &[(Vec<usize>, f64)], variables: &[Variable], digits: usize) -> String {
    let mut text = String::new();
    for (factors, coefficient) in terms {
        let signs = if text.is_empty() { ["", "-"] } else { [" + ", " - "] };
        let size = rounded(coefficient.abs(), digits);
        let number = (size != 1.0 || factors.is_empty()).then(|| Cell::Number(size).to_string());
        let product: Vec<String> =
            number.into_iter().chain(factors.iter().map(|&at| variables[at].factor())).collect();
        let _ = write!(text, "{}{}", signs[usize::from(*coefficient < 0.0)], product.join("*"));
    }
    if text.is_empty() { "0".to_owned() } else { text }
}
