//! Compressed files. A small one can hold terabytes, so its size is counted before it is trusted.

use std::io::{self, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

use super::{Bounds, broken};
use crate::error::Result;

/// Tables seldom shrink more than this, so most are unpacked in one pass.
const USUAL_RATIO: usize = 12;

/// The number of bytes in `stream`, but no more than just over `most`.
fn count(stream: impl Read, most: usize) -> io::Result<usize> {
    let mut stream = io::BufReader::with_capacity(1 << 18, stream.take(most as u64 + 1));
    io::copy(&mut stream, &mut io::sink()).map(|bytes| bytes as usize)
}

pub fn gunzip(bytes: &[u8], bounds: &Bounds) -> Result<Vec<u8>> {
    let fault = |cause| broken("gzip archive", cause);
    let (mut stream, mut unpacked) = (MultiGzDecoder::new(bytes), Vec::new());
    let usual = (USUAL_RATIO * bytes.len()).min(bounds.limits.max_upload / 8);
    stream.by_ref().take(usual as u64).read_to_end(&mut unpacked).map_err(fault)?;
    let size = unpacked.len() + count(stream, bounds.limits.max_upload).map_err(fault)?;
    bounds.allow_bytes(size)?;
    if size > unpacked.len() {
        unpacked = Vec::with_capacity(size);
        MultiGzDecoder::new(bytes).read_to_end(&mut unpacked).map_err(fault)?;
    }
    Ok(unpacked)
}

pub type Zip<'a> = zip::ZipArchive<Cursor<&'a [u8]>>;

/// Opens a zip archive whose parts together are within the bounds.
pub fn open_zip<'a>(bytes: &'a [u8], bounds: &Bounds) -> Result<Zip<'a>> {
    let mut zip = Zip::new(Cursor::new(bytes)).map_err(|cause| broken("workbook", cause))?;
    // The sizes that it states refuse an honest giant at once, but they may lie.
    bounds.allow_bytes(
        zip.decompressed_size().unwrap_or_default().try_into().unwrap_or(usize::MAX),
    )?;
    let mut size = 0;
    for index in 0..zip.len() {
        let part = zip.by_index(index).map_err(|cause| broken("workbook", cause))?;
        size += count(part, bounds.limits.max_upload).map_err(|cause| broken("workbook", cause))?;
        bounds.allow_bytes(size)?;
    }
    Ok(zip)
}
