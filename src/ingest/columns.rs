//! Turns a sheet's rows into columns, on all cores.
//!
//! A column is read as numbers for as long as every cell plainly is one. Any other column is
//! read as words, so that its type can be decided from its distinct words.

use rayon::prelude::*;

use super::sheet::{Block, Sheet};
use super::words::{self, Markers};
use crate::error::Result;
use crate::math::grain;
use crate::table::{Kind, LabelsBuilder, Numbers, Values};

/// How to read the sheet's column at a position.
#[derive(Clone, Copy)]
pub enum Want {
    /// Numbers, unless one looks like a code.
    PlainNumbers(usize),
    Numbers(usize),
    Words(usize),
}

impl Want {
    pub fn for_kind(position: usize, kind: Kind) -> Self {
        if kind == Kind::Number { Self::Numbers(position) } else { Self::Words(position) }
    }

    fn position(self) -> usize {
        let (Self::PlainNumbers(position) | Self::Numbers(position) | Self::Words(position)) = self;
        position
    }
}

/// The number of rows, and the values of each wanted column.
pub fn read(sheet: &dyn Sheet, wants: &[Want], markers: &Markers) -> Result<(usize, Vec<Values>)> {
    let read_block = |index| {
        let block = sheet.block(index)?;
        let pieces = wants.par_iter().with_min_len(grain(10 * block.rows.len()));
        let pieces =
            pieces.map_init(Vec::new, |buffer, &want| piece(&block, want, markers, buffer));
        Ok((block.rows.len(), pieces.collect()))
    };
    if sheet.blocks() == 1 {
        return read_block(0);
    }
    // Collected whole, so that the error is that of the first bad line.
    let blocks: Vec<_> = (0..sheet.blocks()).into_par_iter().map(read_block).collect();
    let (sizes, mut blocks): (Vec<usize>, Vec<Vec<Values>>) =
        blocks.into_iter().collect::<Result<_>>()?;

    let is_words = |piece: &Values| matches!(piece, Values::Labels(_));
    let wordy: Vec<usize> =
        (0..wants.len()).filter(|&at| blocks.iter().any(|x| is_words(&x[at]))).collect();
    blocks.par_iter_mut().enumerate().try_for_each(|(index, pieces)| {
        let stale: Vec<_> = wordy.iter().filter(|&&at| !is_words(&pieces[at])).collect();
        if !stale.is_empty() {
            let block = sheet.block(index)?;
            stale.into_iter().for_each(|&at| pieces[at] = as_words(&block, wants[at].position()));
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

fn piece(block: &Block, want: Want, markers: &Markers, buffer: &mut Vec<f64>) -> Values {
    let takes_codes = match want {
        Want::Words(position) => return as_words(block, position),
        Want::PlainNumbers(_) => false,
        Want::Numbers(_) => true,
    };
    buffer.clear();
    for cell in block.column(want.position()) {
        match words::number(cell) {
            _ if markers.is_named(cell) => buffer.push(f64::NAN),
            Some(number) if takes_codes || !words::is_code(cell, number) => buffer.push(number),
            None if markers.is_missing(cell) => buffer.push(f64::NAN),
            _ => return as_words(block, want.position()),
        }
    }
    Values::Numbers(Numbers::pack(buffer))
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
