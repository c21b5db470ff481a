//! Excel and OpenDocument workbooks. One sheet becomes delimited text, a record for each row.

use std::fmt::Write;
use std::io::{BufRead, BufReader, Cursor};

use calamine::{Data, Ods, Range, Reader, SheetVisible, Sheets, Xls, XlsOptions, Xlsx};
use quick_xml::events::{BytesStart, Event};

use super::{Bounds, ZIP, archive, broken};
use crate::error::{Code, Error, Result, Warning, listed, quoted, suggestion};
use crate::ingest::Options;
use crate::table::{Cell, find_name};

/// What a cell of a sheet takes while the library holds it.
const CELL_BYTES: usize = 64;
/// So many cells are harmless, however few of them are filled.
const SMALL_AREA: usize = 1 << 20;

fn fault(cause: impl std::fmt::Display) -> Error {
    broken("workbook", cause)
}

/// The text, and a warning if other sheets were passed over.
pub fn to_text(
    bytes: &[u8],
    options: &Options,
    bounds: &Bounds,
) -> Result<(String, Option<Warning>)> {
    let mut workbook = open(bytes, bounds)?;
    let names = workbook.sheet_names();
    if let Some(wanted) = &options.sheet {
        let by_number =
            || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < names.len());
        let at = find_name(&names, wanted).or_else(by_number).ok_or_else(|| {
            let detail = format!(
                "The workbook has no `sheet` {}. {}",
                quoted(wanted),
                suggestion(wanted, &names)
            );
            Error::new(Code::InvalidRequest, detail)
        })?;
        return Ok((sheet_text(&mut workbook, &names[at], bounds)?, None));
    }
    let shown =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let mut chosen = None;
    for name in shown.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let text = sheet_text(&mut workbook, &name, bounds)?;
        // A cover sheet has a few notes, and at most one row of several cells.
        let has_fields =
            |row: &csv::ByteRecord| row.iter().filter(|cell| !cell.is_empty()).count() > 1;
        let rows = super::csv::reader(text.as_bytes(), b',').into_byte_records().flatten();
        let is_table =
            rows.enumerate().filter(|(at, row)| *at > 20 || has_fields(row)).nth(1).is_some();
        if is_table || (chosen.is_none() && !text.is_empty()) {
            chosen = Some((name, text));
        }
        if is_table {
            break;
        }
    }
    let (name, text) = chosen.ok_or_else(|| Error::data("The workbook is empty."))?;
    let others = listed(names.iter().filter(|other| **other != name));
    let message =
        format!("The sheet {} was read. `sheet=` chooses another: {others}.", quoted(&name));
    Ok((text, (names.len() > 1).then(|| Warning::new("sheet_chosen", message))))
}

fn open<'a>(bytes: &'a [u8], bounds: &Bounds) -> Result<Sheets<Cursor<&'a [u8]>>> {
    let file = Cursor::new(bytes);
    if !bytes.starts_with(ZIP) {
        let mut options = XlsOptions::default();
        options.max_cells = SMALL_AREA.max(bytes.len());
        return Xls::new_with_options(file, options).map(Sheets::Xls).map_err(fault);
    }
    let mut zip = archive::open_zip(bytes, bounds)?;
    if let Ok(content) = zip.by_name("content.xml") {
        check_repeats(BufReader::new(content), bounds)?;
        return Ods::new(file).map(Sheets::Ods).map_err(fault);
    }
    if zip.index_for_name("xl/workbook.xml").is_none() {
        return Err(Error::data(
            "This zip archive is not an .xlsx or .ods workbook. Send the table inside it, plain or gzipped.",
        ));
    }
    Xlsx::new(file).map(Sheets::Xlsx).map_err(fault)
}

fn sheet_text(workbook: &mut Sheets<Cursor<&[u8]>>, name: &str, bounds: &Bounds) -> Result<String> {
    let mut grid = Grid::default();
    if let Sheets::Xlsx(workbook) = workbook {
        // Cell by cell, since a range would hold every empty cell between the filled ones.
        let mut cells = match workbook.worksheet_cells_reader(name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(String::new()),
            cells => cells.map_err(fault)?,
        };
        while let Some(cell) = cells.next_cell().map_err(fault)? {
            grid.push(cell.get_position(), &cell.get_value().clone().into(), bounds)?;
        }
    } else {
        let range: Range<Data> = workbook.worksheet_range(name).map_err(fault)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, value) in range.used_cells() {
            grid.push((top + row as u32, left + column as u32), value, bounds)?;
        }
    }
    grid.into_text(bounds)
}

/// The filled cells of a sheet, each already a field of CSV.
#[derive(Default)]
struct Grid {
    fields: String,
    /// The row, the column and the part of `fields`.
    cells: Vec<(u32, u32, std::ops::Range<usize>)>,
}

impl Grid {
    fn push(&mut self, (row, column): (u32, u32), value: &Data, bounds: &Bounds) -> Result<()> {
        let (start, out) = (self.fields.len(), &mut self.fields);
        let written = match value {
            Data::Empty => return Ok(()),
            Data::String(text) if text.trim().is_empty() => return Ok(()),
            Data::String(text) => write!(out, "\"{}\"", text.replace('"', "\"\"")),
            Data::Float(number) => write!(out, "{}", Cell::Number(*number)),
            Data::DateTime(time) => match time.to_ymd_hms_milli() {
                _ if time.is_duration() || time.as_f64() < 1.0 => {
                    let seconds = (time.as_f64() * 86_400.0).round() as i64;
                    write!(
                        out,
                        "{:02}:{:02}:{:02}",
                        seconds / 3600,
                        seconds / 60 % 60,
                        seconds % 60
                    )
                }
                (year, month, day, 0, 0, 0, 0) => write!(out, "{year:04}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, milli) => {
                    write!(
                        out,
                        "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}"
                    )
                }
            },
            other => write!(out, "{other}"),
        };
        written.map_err(Error::internal)?;
        self.cells.push((row, column, start..self.fields.len()));
        // One shared string can stand in any number of cells.
        bounds.allow_bytes(self.fields.len())
    }

    fn into_text(mut self, bounds: &Bounds) -> Result<String> {
        self.cells.sort_by_key(|cell| (cell.0, cell.1));
        self.cells.dedup_by_key(|cell| (cell.0, cell.1));
        let columns = || self.cells.iter().map(|cell| cell.1);
        let (Some(left), Some(right), Some(last)) =
            (columns().min(), columns().max(), self.cells.last())
        else {
            return Ok(String::new());
        };
        check_area(last.0 as usize + 1, (right - left) as usize + 1, self.cells.len(), bounds)?;
        let (mut text, mut cells) = (String::new(), self.cells.iter().peekable());
        for row in 0..=last.0 {
            let is_filled = cells.peek().is_some_and(|cell| cell.0 == row);
            for column in (left..=right).filter(|_| is_filled) {
                if let Some(cell) = cells.next_if(|cell| (cell.0, cell.1) == (row, column)) {
                    text += &self.fields[cell.2.clone()];
                }
                text.extend((column < right).then_some(','));
            }
            text.push('\n');
        }
        Ok(text)
    }
}

fn check_area(rows: usize, columns: usize, filled: usize, bounds: &Bounds) -> Result<()> {
    if rows.saturating_mul(columns) > SMALL_AREA.max(filled.saturating_mul(100)) {
        let detail = format!(
            "A sheet reaches over {rows} rows and {columns} columns, yet only {filled} cells are filled. \
             Delete the cells that lie far from the table."
        );
        return Err(Error::new(Code::LimitExceeded, detail));
    }
    bounds.allow_columns(columns)
}

/// OpenDocument says "this cell, a million times", and the library would make them all.
fn check_repeats(content: impl BufRead, bounds: &Bounds) -> Result<()> {
    let times = |tag: &BytesStart, name: &str| {
        let attribute = tag.try_get_attribute(name).ok().flatten();
        attribute.and_then(|x| x.value.parse::<u32>().ok()).unwrap_or(1) as usize
    };
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(content), Vec::new());
    let (mut row, mut column, mut row_times, mut copies) = (0, 0, 1, 0_usize);
    let (mut height, mut width, mut filled, mut bytes) = (0, 0, 0_usize, 0_usize);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(fault)? {
            Event::Start(tag) | Event::Empty(tag) => match tag.name().into_inner() {
                "table:table" => (row, height, width, filled) = (0, 0, 0, 0),
                "table:table-row" => {
                    row_times = times(&tag, "table:number-rows-repeated");
                    (row, column) = (row + row_times, 0);
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    let column_times = times(&tag, "table:number-columns-repeated");
                    (column, copies) =
                        (column + column_times, column_times.saturating_mul(row_times));
                    let says_more =
                        |name: &str| name.starts_with("office:") || name == "table:formula";
                    if tag
                        .attributes()
                        .flatten()
                        .any(|attribute| says_more(attribute.key.into_inner()))
                    {
                        (height, width, filled) =
                            (row, width.max(column), filled.saturating_add(copies));
                        bytes =
                            bytes.saturating_add(copies.saturating_mul(CELL_BYTES.max(tag.len())));
                    }
                }
                _ => {}
            },
            Event::Text(text) => bytes = bytes.saturating_add(copies.saturating_mul(text.len())),
            Event::End(tag) if tag.name().into_inner() == "table:table" => {
                check_area(height, width, filled, bounds)?;
                bytes = bytes.saturating_add((height * width).saturating_sub(filled) * CELL_BYTES);
            }
            Event::Eof => return bounds.allow_bytes(bytes),
            _ => {}
        }
    }
}
