//! Weka's ARFF, dense or sparse. Its data becomes CSV on the same lines, so line numbers hold.

use super::{Bounds, at_line};
use crate::error::{Error, Result, quoted};
use crate::table::Kind;

pub struct Attribute {
    pub name: String,
    /// None where the cells must show it.
    pub kind: Option<Kind>,
    /// What a sparse row means by leaving it out.
    default: String,
}

fn is_ignored(line: &str) -> bool {
    line.is_empty() || line.starts_with('%')
}

fn after_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    line.split_at_checked(keyword.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(keyword))
        .map(|x| x.1.trim())
}

pub fn is_arff(text: &str) -> bool {
    let start = text.trim_start();
    start.starts_with(['%', '@'])
        && start
            .lines()
            .map(str::trim)
            .find(|line| !is_ignored(line))
            .and_then(|line| after_keyword(line, "@relation"))
            .is_some()
}

pub fn to_text(text: &str, bounds: &Bounds) -> Result<(String, Vec<Attribute>)> {
    let (mut attributes, mut csv, mut is_data) = (Vec::new(), String::new(), false);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let refuse =
            |problem: &str| at_line(number, format!("On line {number}, the ARFF file {problem}."));
        if is_ignored(line) {
        } else if is_data {
            write_row(line, &attributes, &mut csv).map_err(refuse)?;
            bounds.allow_bytes(csv.len())?;
        } else if let Some(declaration) = after_keyword(line, "@attribute") {
            attributes.push(attribute(declaration).map_err(refuse)?);
            bounds.allow_columns(attributes.len())?;
        } else if after_keyword(line, "@data").is_some() {
            is_data = true;
        } else if after_keyword(line, "@relation").is_none() {
            return Err(refuse(&format!(
                "has {} where an `@attribute` or `@data` belongs",
                quoted(line)
            )));
        }
        csv.push('\n');
    }
    if attributes.is_empty() {
        Err(Error::data("The ARFF file declares no `@attribute`."))
    } else {
        Ok((csv, attributes))
    }
}

fn attribute(mut declaration: &str) -> Result<Attribute, &'static str> {
    let name = token(&mut declaration, &[' ', '\t', '{'])?.unwrap_or_default();
    let (kind, default) = match declaration.trim().strip_prefix('{') {
        Some(mut levels) => {
            (Some(Kind::Category), token(&mut levels, &[',', '}'])?.unwrap_or_default())
        }
        None => match declaration
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .as_str()
        {
            "numeric" | "real" | "integer" => (Some(Kind::Number), "0".to_owned()),
            "date" => (Some(Kind::Datetime), String::new()),
            "string" => (None, String::new()),
            _ => return Err("declares a type other than numeric, nominal, string or date"),
        },
    };
    Ok(Attribute { name, kind, default })
}

fn write_row(line: &str, attributes: &[Attribute], csv: &mut String) -> Result<(), &'static str> {
    let mut cells = Vec::with_capacity(attributes.len());
    let (is_sparse, mut rest) = line
        .strip_prefix('{')
        .map_or((false, line), |rest| (true, rest.trim_end_matches('}').trim()));
    if is_sparse {
        cells.extend(attributes.iter().map(|attribute| Some(attribute.default.clone())));
    }
    while !rest.is_empty() && !rest.starts_with('%') && cells.len() <= attributes.len() {
        if is_sparse {
            let index =
                token(&mut rest, &[' ', '\t'])?.and_then(|index| index.parse::<usize>().ok());
            *index
                .and_then(|at| cells.get_mut(at))
                .ok_or("has a sparse index that is no attribute's")? = token(&mut rest, &[','])?;
        } else {
            cells.push(token(&mut rest, &[',', '\t', '%'])?);
        }
        rest = rest.trim_start().strip_prefix(',').unwrap_or(rest).trim_start();
    }
    if cells.len() != attributes.len() {
        return Err("has a row with more or fewer values than there are attributes");
    }
    for (at, cell) in cells.into_iter().enumerate() {
        let cell = cell.unwrap_or_default();
        csv.extend((at > 0).then_some(','));
        match cell.is_empty() || cell.contains([',', '"']) {
            true => csv.extend(["\"", &cell.replace('"', "\"\""), "\""]),
            false => csv.push_str(&cell),
        }
    }
    Ok(())
}

/// Takes a quoted value, or a bare one up to one of `ends`. A bare `?` is missing.
fn token(rest: &mut &str, ends: &[char]) -> Result<Option<String>, &'static str> {
    let text = rest.trim_start();
    let Some(quote) = text.chars().next().filter(|mark| ['\'', '"'].contains(mark)) else {
        let (bare, after) = text.split_at(text.find(ends).unwrap_or(text.len()));
        *rest = after;
        return Ok(Some(bare.trim()).filter(|&bare| bare != "?").map(str::to_owned));
    };
    let (mut value, mut characters) = (String::new(), text[1..].chars());
    loop {
        match characters.next().ok_or("opens a quote that is never closed")? {
            '\\' => value.extend(
                characters
                    .next()
                    .map(|escaped| if "nrt".contains(escaped) { ' ' } else { escaped }),
            ),
            mark if mark == quote => break,
            other => value.push(other),
        }
    }
    *rest = characters.as_str();
    Ok(Some(value))
}
