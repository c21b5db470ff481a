//! Parquet, read column by column into the types that it declares.

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type as physical;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

use super::{Bounds, broken};
use crate::error::{Error, Result, quoted};
use crate::ingest::cells;
use crate::table::{Column, Dialect, Kind, LabelsBuilder, Numbers, Table, Values};

type File = SerializedFileReader<Bytes>;

fn fault(cause: impl std::fmt::Display) -> Error {
    broken("Parquet file", cause)
}

pub fn read(bytes: &[u8], bounds: &Bounds) -> Result<Table> {
    let file = File::new(Bytes::copy_from_slice(bytes)).map_err(fault)?;
    let (groups, schema) =
        (file.metadata().row_groups(), file.metadata().file_metadata().schema_descr());
    let sum = |sizes: &mut dyn Iterator<Item = i64>| {
        sizes.fold(0_usize, |sum, size| sum.saturating_add(size as usize))
    };
    let rows = sum(&mut groups.iter().map(|group| group.num_rows()));
    let unpacked = sum(&mut groups
        .iter()
        .flat_map(|group| group.columns())
        .map(|chunk| chunk.uncompressed_size()));
    bounds.allow_columns(schema.num_columns())?;
    bounds.allow_bytes(
        unpacked.max(rows.saturating_mul(schema.num_columns()).saturating_mul(size_of::<f64>())),
    )?;
    let columns = schema
        .columns()
        .par_iter()
        .enumerate()
        .map(|(position, about)| Source { file: &file, position, about }.read());
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    Ok(Table {
        rows: if columns.is_empty() { 0 } else { rows },
        columns,
        dialect: Dialect::default(),
    })
}

struct Source<'a> {
    file: &'a File,
    position: usize,
    about: &'a ColumnDescriptor,
}

impl Source<'_> {
    fn read(&self) -> Result<Column> {
        let (name, logical) = (self.about.path().string(), self.about.logical_type_ref());
        let refuse = |what| {
            Err(Error::data(format!(
                "Column {} holds {what}, which a table cannot. Leave it out.",
                quoted(&name)
            )))
        };
        let is_decimal = self.about.converted_type() == ConvertedType::DECIMAL;
        let (kind, values) = match self.about.physical_type() {
            _ if self.about.max_rep_level() > 0 => return refuse("lists"),
            Type::BOOLEAN => {
                (Kind::Boolean, self.numbers::<physical::BoolType>(|&x| u8::from(x).into())?)
            }
            Type::DOUBLE => (Kind::Number, self.numbers::<physical::DoubleType>(|&x| x)?),
            // By its shortest spelling, so that 5.1 is the 5.1 of a text file.
            Type::FLOAT => {
                let widen = |&x: &f32| {
                    cells::number(zmij::Buffer::new().format(x).as_bytes()).unwrap_or(x.into())
                };
                (Kind::Number, self.numbers::<physical::FloatType>(widen)?)
            }
            Type::INT96 => (
                Kind::Datetime,
                self.numbers::<physical::Int96Type>(|x| x.to_micros() as f64 / 1e6)?,
            ),
            Type::INT32 => {
                self.integers::<physical::Int32Type>(|&x| [x.into(), (x as u32).into()])?
            }
            Type::INT64 => {
                self.integers::<physical::Int64Type>(|&x| [x.into(), (x as u64).into()])?
            }
            Type::BYTE_ARRAY if is_decimal => {
                self.integers::<physical::ByteArrayType>(|x| [big_endian(x.data()); 2])?
            }
            Type::FIXED_LEN_BYTE_ARRAY if is_decimal => {
                self.integers::<physical::FixedLenByteArrayType>(|x| [big_endian(x.data()); 2])?
            }
            Type::FIXED_LEN_BYTE_ARRAY if logical == Some(&LogicalType::Uuid) => {
                let mut words = LabelsBuilder::default();
                self.each::<physical::FixedLenByteArrayType>(|x| {
                    words.push(x.map(|x| hex::encode(x.data())).as_deref())
                })?;
                (Kind::Text, Values::Labels(words.finish()))
            }
            Type::FIXED_LEN_BYTE_ARRAY => return refuse("binary values"),
            Type::BYTE_ARRAY => {
                let (mut words, mut is_text) = (LabelsBuilder::default(), true);
                self.each::<physical::ByteArrayType>(|value| {
                    let word = value.map(|value| {
                        value.as_utf8().inspect_err(|_| is_text = false).unwrap_or_default().trim()
                    });
                    words.push(word.filter(|word| !word.is_empty()));
                })?;
                if !is_text {
                    return refuse("binary values");
                }
                (Kind::Category, Values::Labels(words.finish()))
            }
        };
        Ok(Column { name, kind, values })
    }

    /// Gives `visit` each row's value, or None for a null.
    fn each<T: physical::DataType>(&self, mut visit: impl FnMut(Option<&T::T>)) -> Result<()> {
        let (mut values, mut levels, defined) =
            (Vec::new(), Vec::new(), self.about.max_def_level());
        for index in 0..self.file.num_row_groups() {
            let group = self.file.get_row_group(index).map_err(fault)?;
            let mut reader = get_typed_column_reader::<T>(
                group.get_column_reader(self.position).map_err(fault)?,
            );
            let mut left = group.metadata().num_rows() as usize;
            while left > 0 {
                values.clear();
                levels.clear();
                let (count, ..) = reader
                    .read_records(left.min(8192), Some(&mut levels), None, &mut values)
                    .map_err(fault)?;
                left = left
                    .checked_sub(count)
                    .filter(|_| count > 0)
                    .ok_or_else(|| fault("a column is too short"))?;
                let mut values = values.iter();
                (0..count).for_each(|at| {
                    visit(if levels.get(at).is_none_or(|&level| level == defined) {
                        values.next()
                    } else {
                        None
                    })
                });
            }
        }
        Ok(())
    }

    fn numbers<T: physical::DataType>(&self, convert: impl Fn(&T::T) -> f64) -> Result<Values> {
        let mut numbers = Vec::new();
        self.each::<T>(|value| numbers.push(value.map_or(f64::NAN, &convert)))?;
        if !numbers.iter().any(|number| number.is_infinite()) {
            return Ok(Values::Numbers(Numbers::pack(&numbers)));
        }
        // As words, an infinity meets the same refusal as in a text file.
        let mut words = LabelsBuilder::default();
        numbers.iter().for_each(|number| {
            words.push((!number.is_nan()).then(|| format!("{number:e}")).as_deref())
        });
        Ok(Values::Labels(words.finish()))
    }

    /// `widen` gives a value as signed and as unsigned.
    fn integers<T: physical::DataType>(
        &self,
        widen: impl Fn(&T::T) -> [i128; 2],
    ) -> Result<(Kind, Values)> {
        use ConvertedType as C;
        let is_unsigned =
            matches!(self.about.converted_type(), C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64);
        let whole = |value: &T::T| widen(value)[usize::from(is_unsigned)];
        let moments = |micros: &dyn Fn(i128) -> i128| {
            Ok((Kind::Datetime, self.numbers::<T>(|x| micros(whole(x)) as f64 / 1e6)?))
        };
        match (self.about.converted_type(), self.about.logical_type_ref()) {
            (_, Some(LogicalType::Timestamp(time))) if time.unit == TimeUnit::NANOS => {
                moments(&|nanos| nanos / 1000)
            }
            (C::TIMESTAMP_MICROS, _) => moments(&|micros| micros),
            (C::TIMESTAMP_MILLIS, _) => moments(&|millis| millis * 1000),
            (C::DATE, _) => moments(&|days| days * 86_400_000_000),
            (C::DECIMAL, _) if self.about.type_scale() > 0 => {
                let scaled = |x: &T::T| {
                    cells::number(format!("{}e-{}", whole(x), self.about.type_scale()).as_bytes())
                };
                Ok((Kind::Number, self.numbers::<T>(|x| scaled(x).unwrap_or(f64::NAN))?))
            }
            _ => {
                let mut is_long = false;
                self.each::<T>(|value| {
                    is_long |= value.is_some_and(|x| whole(x).unsigned_abs() >= 1 << 53)
                })?;
                if !is_long {
                    return Ok((Kind::Number, self.numbers::<T>(|x| whole(x) as i64 as f64)?));
                }
                let mut words = LabelsBuilder::default();
                self.each::<T>(|value| words.push(value.map(|x| whole(x).to_string()).as_deref()))?;
                Ok((Kind::Category, Values::Labels(words.finish())))
            }
        }
    }
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = -i128::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
}
