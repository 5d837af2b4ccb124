//! Rows as the bytes of one Parquet file, and back.

use super::{
    anonymize::{Anonymizer, is_hash},
    tables::{Column, Kind},
};
use anyhow::{Context, Result};
use parquet::{
    basic::Compression,
    data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type},
    file::{
        metadata::ParquetMetaDataReader,
        properties::WriterProperties,
        reader::SerializedFileReader,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    record::Field,
    schema::parser::parse_message_type,
};
use rusqlite::{
    Row,
    types::{Value, ValueRef},
};
use std::{fs::File, path::Path, sync::Arc};
use tempfile::SpooledTempFile;

/// Marks a file as ours. It has no version, so that an upgrade alone rewrites nothing.
const CREATED_BY: &str = "mcp-usage";
const ROW_GROUP_ROWS: usize = 32 * 1024;
/// A larger file waits on disk to be compared.
const IN_MEMORY_BYTES: usize = 16 << 20;

pub struct Encoder<'a> {
    file: SerializedFileWriter<SpooledTempFile>,
    columns: Vec<Buffer>,
    rows: usize,
    anonymizer: Option<&'a Anonymizer>,
}

impl<'a> Encoder<'a> {
    pub fn new(columns: &[Column], anonymizer: Option<&'a Anonymizer>) -> Result<Self> {
        let fields: String = columns.iter().map(field).collect();
        let schema = parse_message_type(&format!("message row {{ {fields} }}"))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_created_by(CREATED_BY.to_owned())
            .build();
        let bytes = SpooledTempFile::new(IN_MEMORY_BYTES);
        Ok(Self {
            file: SerializedFileWriter::new(bytes, Arc::new(schema), Arc::new(properties))?,
            columns: columns
                .iter()
                .map(|&(_, kind, _)| Buffer::new(kind))
                .collect(),
            rows: 0,
            anonymizer,
        })
    }

    pub fn add(&mut self, row: &Row) -> Result<()> {
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.add(row.get_ref(index)?, self.anonymizer)?;
        }
        self.end_row()
    }

    /// A row that has been exported before, and may be anonymized already.
    pub fn add_exported(&mut self, row: &[Value]) -> Result<()> {
        for (column, value) in self.columns.iter_mut().zip(row) {
            let is_hidden = matches!(value, Value::Text(text) if is_hash(text));
            column.add(value.into(), self.anonymizer.filter(|_| !is_hidden))?;
        }
        self.end_row()
    }

    fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        if self.rows == ROW_GROUP_ROWS {
            self.write_row_group()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<SpooledTempFile> {
        if self.rows > 0 {
            self.write_row_group()?;
        }
        Ok(self.file.into_inner()?)
    }

    fn write_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let writer = group.next_column()?.context("the schema lacks a column")?;
            std::mem::replace(column, Buffer::new(column.kind)).write(writer)?;
        }
        group.close()?;
        self.rows = 0;
        Ok(())
    }
}

/// Whether an export wrote this file.
pub fn is_exported(path: &Path) -> bool {
    let footer = |file| ParquetMetaDataReader::new().parse_and_finish(&file).ok();
    let footer = File::open(path).ok().and_then(footer);
    footer.is_some_and(|footer| footer.file_metadata().created_by() == Some(CREATED_BY))
}

/// A file's rows, with the values of `columns`. One that an earlier release did not write is null.
pub fn decode(file: File, columns: &[Column]) -> Result<Vec<Vec<Value>>> {
    let value = |field| match field {
        Field::Str(text) => Value::Text(text),
        Field::Long(number) | Field::TimestampMillis(number) => Value::Integer(number),
        Field::Double(number) => Value::Real(number),
        Field::Bool(flag) => flag.into(),
        _ => Value::Null,
    };
    let values = |row: parquet::record::Row| {
        let mut values = vec![Value::Null; columns.len()];
        for (name, field) in row.into_columns() {
            if let Some(index) = columns.iter().position(|column| column.0 == name) {
                values[index] = value(field);
            }
        }
        values
    };
    let rows = SerializedFileReader::new(file)?.into_iter();
    rows.map(|row| Ok(values(row?))).collect()
}

fn field(&(name, kind, _): &Column) -> String {
    match kind {
        Kind::Text | Kind::Private | Kind::Model => format!("optional binary {name} (STRING);"),
        Kind::Integer => format!("optional int64 {name};"),
        Kind::Real => format!("optional double {name};"),
        Kind::Flag => format!("optional boolean {name};"),
        Kind::Time => format!("optional int64 {name} (TIMESTAMP(MILLIS,true));"),
    }
}

/// One column of a row group.
struct Buffer {
    kind: Kind,
    /// For each row, 0 for null and 1 for a value.
    levels: Vec<i16>,
    values: Values,
}

enum Values {
    Texts(Vec<ByteArray>),
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    Flags(Vec<bool>),
}

impl Buffer {
    fn new(kind: Kind) -> Self {
        let values = match kind {
            Kind::Text | Kind::Private | Kind::Model => Values::Texts(Vec::new()),
            Kind::Integer | Kind::Time => Values::Integers(Vec::new()),
            Kind::Real => Values::Reals(Vec::new()),
            Kind::Flag => Values::Flags(Vec::new()),
        };
        Self {
            kind,
            levels: Vec::new(),
            values,
        }
    }

    fn add(&mut self, value: ValueRef, anonymizer: Option<&Anonymizer>) -> Result<()> {
        self.levels.push(i16::from(value != ValueRef::Null));
        match &mut self.values {
            _ if value == ValueRef::Null => {}
            Values::Texts(texts) => {
                let text = value.as_str()?;
                let hidden = anonymizer.and_then(|anonymizer| anonymizer.hide(self.kind, text));
                texts.push(hidden.as_deref().unwrap_or(text).into());
            }
            Values::Integers(integers) => integers.push(value.as_i64()?),
            Values::Reals(reals) => reals.push(value.as_f64()?),
            Values::Flags(flags) => flags.push(value.as_i64()? != 0),
        }
        Ok(())
    }

    fn write(self, mut writer: SerializedColumnWriter) -> Result<()> {
        let levels = Some(&*self.levels);
        match &self.values {
            Values::Texts(values) => writer
                .typed::<ByteArrayType>()
                .write_batch(values, levels, None),
            Values::Integers(values) => writer
                .typed::<Int64Type>()
                .write_batch(values, levels, None),
            Values::Reals(values) => writer
                .typed::<DoubleType>()
                .write_batch(values, levels, None),
            Values::Flags(values) => writer.typed::<BoolType>().write_batch(values, levels, None),
        }?;
        Ok(writer.close()?)
    }
}
