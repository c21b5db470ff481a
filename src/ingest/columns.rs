//! Turns a sheet's rows into columns, on all cores.
//!
//! A column is read as numbers for as long as every cell plainly is one. Any other column is
//! read as words, so that its type can be decided from its distinct words.

use rayon::prelude::*;

use super::cells::{self, numerals};
use super::sheet::{Block, Blocks, Plain, Want};
use crate::error::Result;
use crate::math::grain;
use crate::table::{Decimal, Kind, LabelsBuilder, Numbers, Values};

/// The number of rows, and the values of each wanted column.
pub fn read(sheet: &impl Blocks, wants: &[Want], plain: Plain) -> Result<(usize, Vec<Values>)> {
    let piece = |block: &Block, want: Want, buffer: &mut Vec<f64>| {
        let may_be_numbers =
            want.kind.map_or(!sheet.is_quoted(want.position), |kind| kind == Kind::Number);
        let has_commas =
            plain.decimal == Some(Decimal::Comma) && !sheet.has_own_numbers(want.position);
        let numbers = match (may_be_numbers, has_commas) {
            (false, _) => None,
            (true, false) => as_numbers(block, want, plain, cells::number, buffer),
            (true, true) => as_numbers(block, want, plain, numerals::with_decimal_comma, buffer),
        };
        numbers.unwrap_or_else(|| as_words(block, want.position))
    };
    let read_block = |index| {
        let block = sheet.block(index)?;
        let pieces = wants.par_iter().with_min_len(grain(10 * block.rows.len()));
        let pieces = pieces.map_init(Vec::new, |buffer, &want| piece(&block, want, buffer));
        Ok((block.rows.len(), pieces.collect()))
    };
    if sheet.count() == 1 {
        return read_block(0);
    }
    // Collected whole, so that the error is that of the first bad line.
    let blocks: Vec<_> = (0..sheet.count()).into_par_iter().map(read_block).collect();
    let (sizes, mut blocks): (Vec<usize>, Vec<Vec<Values>>) =
        blocks.into_iter().collect::<Result<_>>()?;

    let is_words = |piece: &Values| matches!(piece, Values::Labels(_));
    let wordy: Vec<usize> =
        (0..wants.len()).filter(|&at| blocks.iter().any(|x| is_words(&x[at]))).collect();
    blocks.par_iter_mut().enumerate().try_for_each(|(index, pieces)| {
        let stale: Vec<_> = wordy.iter().filter(|&&at| !is_words(&pieces[at])).collect();
        if !stale.is_empty() {
            let block = sheet.block(index)?;
            stale.into_iter().for_each(|&at| pieces[at] = as_words(&block, wants[at].position));
        }
        Result::<()>::Ok(())
    })?;

    let mut columns: Vec<Vec<Values>> =
        wants.iter().map(|_| Vec::with_capacity(sizes.len())).collect();
    for pieces in blocks {
        columns.iter_mut().zip(pieces).for_each(|(column, piece)| column.push(piece));
    }
    Ok((sizes.iter().sum(), columns.into_par_iter().map_init(Vec::new, join).collect()))
}

fn as_numbers(
    block: &Block,
    want: Want,
    plain: Plain,
    parse: impl Fn(&[u8]) -> Option<f64>,
    buffer: &mut Vec<f64>,
) -> Option<Values> {
    buffer.clear();
    for cell in block.column(want.position) {
        buffer.push(match parse(cell) {
            Some(number) if plain.markers.is_named_number(number) => f64::NAN,
            Some(number) if want.kind.is_some() || !cells::is_code(cell, number) => number,
            None if plain.markers.is_missing(cell) => f64::NAN,
            _ => return None,
        });
    }
    Some(Values::Numbers(Numbers::pack(buffer)))
}

fn as_words(block: &Block, position: usize) -> Values {
    let mut labels = LabelsBuilder::default();
    for cell in block.column(position) {
        let word = std::str::from_utf8(cell).expect("text is cut at ASCII characters");
        labels.push(Some(word.trim()).filter(|word| !word.is_empty()));
    }
    Values::Labels(labels.finish())
}

/// Joins pieces that are all numbers, or all words.
fn join(buffer: &mut Vec<f64>, pieces: Vec<Values>) -> Values {
    let mut words = None;
    buffer.clear();
    for piece in pieces {
        match piece {
            Values::Labels(labels) => {
                words.get_or_insert_with(LabelsBuilder::default).append(&labels)
            }
            Values::Numbers(numbers) => {
                let start = buffer.len();
                buffer.resize(start + numbers.count(), 0.0);
                numbers.read(0, &mut buffer[start..]);
            }
        }
    }
    words.map_or_else(
        || Values::Numbers(Numbers::pack(buffer)),
        |words| Values::Labels(words.finish()),
    )
}
