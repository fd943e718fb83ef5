//! Reads the flat vectors that DuckDB hands to a native function.

use std::ops::Range;

use libduckdb_sys as sys;

use super::types::LogicalType;
use crate::Result;

/// A column's values as they lie in memory. Those of NULL rows are arbitrary.
#[derive(Clone, Copy)]
pub enum Values<'a> {
    I8(&'a [i8]),
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    U8(&'a [u8]),
    U16(&'a [u16]),
    U32(&'a [u32]),
    /// The low word comes first.
    I128(&'a [[u64; 2]]),
    F32(&'a [f32]),
    F64(&'a [f64]),
    /// Read through [`Column::texts`].
    Text,
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub values: Values<'a>,
    texts: &'a [[u64; 2]],
    /// A set bit for each row that is not NULL, or nothing if none is.
    validity: Option<&'a [u64]>,
    first_row: usize,
    pub len: usize,
}

/// DuckDB's string: a length, and either up to 12 bytes padded with zeros, or a prefix and a
/// pointer.
#[derive(Clone, Copy)]
pub struct Text<'a>(&'a [u64; 2]);

impl<'a> Text<'a> {
    /// Within one batch, texts with equal handles are equal. Short texts are equal only then.
    #[inline]
    pub fn handle(self) -> [u64; 2] {
        *self.0
    }

    #[inline]
    pub fn is_short(self) -> bool {
        self.0[0] as u32 <= 12
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        let inline = std::ptr::from_ref(self.0).cast::<u8>().wrapping_add(4);
        let start = if self.is_short() {
            inline
        } else {
            self.0[1] as *const u8
        };
        // SAFETY: a `Text` is only made for a row that is not NULL, whose bytes live as long as its
        // batch.
        unsafe { std::slice::from_raw_parts(start, self.0[0] as u32 as usize) }
    }

    pub fn to_owned(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

impl<'a> Column<'a> {
    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        let row = self.first_row + row;
        self.validity
            .is_none_or(|words| words[row / 64] >> (row % 64) & 1 == 1)
    }

    pub fn may_have_nulls(&self) -> bool {
        self.validity.is_some()
    }

    pub fn null_rows(&self) -> impl Iterator<Item = usize> {
        (0..if self.may_have_nulls() { self.len } else { 0 }).filter(|row| !self.is_valid(*row))
    }

    /// Whether a value takes more than 64 bits.
    pub fn is_wide(&self) -> bool {
        matches!(self.values, Values::I128(_) | Values::Text)
    }

    /// Visits each row that holds a text, in a tighter loop than [`Self::texts`] gives.
    #[inline(always)]
    pub fn for_each_text(&self, mut visit: impl FnMut(usize, Text<'a>)) {
        let has_nulls = self.may_have_nulls();
        for (row, handle) in self.texts.iter().enumerate() {
            if !has_nulls || self.is_valid(row) {
                visit(row, Text(handle));
            }
        }
    }

    /// Each row's text, or `None` for NULL. Empty for a column of another type.
    pub fn texts(self) -> impl ExactSizeIterator<Item = Option<Text<'a>>> {
        self.texts
            .iter()
            .enumerate()
            .map(move |(row, handle)| self.is_valid(row).then_some(Text(handle)))
    }

    pub fn text(&self, row: usize) -> Option<Text<'a>> {
        self.texts.get(row).filter(|_| self.is_valid(row)).map(Text)
    }

    /// The text of an argument that is the same in every row, or `None` for NULL.
    pub fn constant_text(&self) -> Option<String> {
        self.text(0).map(Text::to_owned)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let at = rows.clone();
        let values = match self.values {
            Values::I8(values) => Values::I8(&values[at]),
            Values::I16(values) => Values::I16(&values[at]),
            Values::I32(values) => Values::I32(&values[at]),
            Values::I64(values) => Values::I64(&values[at]),
            Values::U8(values) => Values::U8(&values[at]),
            Values::U16(values) => Values::U16(&values[at]),
            Values::U32(values) => Values::U32(&values[at]),
            Values::I128(values) => Values::I128(&values[at]),
            Values::F32(values) => Values::F32(&values[at]),
            Values::F64(values) => Values::F64(&values[at]),
            Values::Text => Values::Text,
        };
        let texts = self.texts.get(rows.clone()).unwrap_or_default();
        Self {
            values,
            texts,
            validity: self.validity,
            first_row: self.first_row + rows.start,
            len: rows.len(),
        }
    }
}

/// The columns of a chunk, with the fields of a struct in its place.
///
/// # Safety
/// The chunk must be live and flat for `'a`, as the arguments of a native function are during its
/// call.
pub(super) unsafe fn columns<'a>(chunk: sys::duckdb_data_chunk) -> Result<Vec<Column<'a>>> {
    let mut columns = Vec::new();
    // SAFETY: the caller vouches for the chunk, and each index is below the count that DuckDB gave
    // for it.
    unsafe {
        let len = sys::duckdb_data_chunk_get_size(chunk) as usize;
        for index in 0..sys::duckdb_data_chunk_get_column_count(chunk) {
            let vector = sys::duckdb_data_chunk_get_vector(chunk, index);
            let logical = LogicalType(sys::duckdb_vector_get_column_type(vector));
            if sys::duckdb_get_type_id(logical.0) != sys::DUCKDB_TYPE_DUCKDB_TYPE_STRUCT {
                columns.push(column(vector, len)?);
                continue;
            }
            for field in 0..sys::duckdb_struct_type_child_count(logical.0) {
                columns.push(column(
                    sys::duckdb_struct_vector_get_child(vector, field),
                    len,
                )?);
            }
        }
    }
    Ok(columns)
}

/// # Safety
/// The vector must be flat, hold `len` rows and live for `'a`.
unsafe fn column<'a>(vector: sys::duckdb_vector, len: usize) -> Result<Column<'a>> {
    // SAFETY: the type's id fixes the layout of the data, which is only read once that layout is
    // known.
    unsafe {
        let logical = LogicalType(sys::duckdb_vector_get_column_type(vector));
        let id = match sys::duckdb_get_type_id(logical.0) {
            sys::DUCKDB_TYPE_DUCKDB_TYPE_DECIMAL => sys::duckdb_decimal_internal_type(logical.0),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_ENUM => sys::duckdb_enum_internal_type(logical.0),
            id => id,
        };
        let mut texts: &[[u64; 2]] = &[];
        let values = match id {
            sys::DUCKDB_TYPE_DUCKDB_TYPE_TINYINT => Values::I8(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_SMALLINT => Values::I16(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_INTEGER | sys::DUCKDB_TYPE_DUCKDB_TYPE_DATE => {
                Values::I32(data(vector, len)?)
            }
            sys::DUCKDB_TYPE_DUCKDB_TYPE_BIGINT
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_UBIGINT
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIME
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIME_NS
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_S
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_MS
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_NS
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ_NS
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ => Values::I64(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN | sys::DUCKDB_TYPE_DUCKDB_TYPE_UTINYINT => {
                Values::U8(data(vector, len)?)
            }
            sys::DUCKDB_TYPE_DUCKDB_TYPE_USMALLINT => Values::U16(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_UINTEGER => Values::U32(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_HUGEINT
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_UHUGEINT
            | sys::DUCKDB_TYPE_DUCKDB_TYPE_UUID => Values::I128(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_FLOAT => Values::F32(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE => Values::F64(data(vector, len)?),
            sys::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR | sys::DUCKDB_TYPE_DUCKDB_TYPE_BLOB => {
                texts = data(vector, len)?;
                Values::Text
            }
            _ => {
                return Err(
                    "rowgate's native functions do not read this type; call rowgate.validate instead".to_owned()
                );
            }
        };
        let validity = sys::duckdb_vector_get_validity(vector);
        let validity = (!validity.is_null())
            .then(|| std::slice::from_raw_parts(validity.cast_const(), len.div_ceil(64)));
        // A mask is often there although no row is NULL, and the paths without one are faster.
        let has_null = |words: &&[u64]| {
            words
                .iter()
                .enumerate()
                .any(|(at, word)| (word.trailing_ones() as usize) < (len - at * 64).min(64))
        };
        Ok(Column {
            values,
            texts,
            validity: validity.filter(has_null),
            first_row: 0,
            len,
        })
    }
}

/// # Safety
/// The vector must be flat and hold `len` values of type `T` for `'a`.
unsafe fn data<'a, T>(vector: sys::duckdb_vector, len: usize) -> Result<&'a [T]> {
    // SAFETY: the caller vouches for the vector.
    let start = unsafe { sys::duckdb_vector_get_data(vector) }.cast::<T>();
    match len {
        0 => Ok(&[]),
        _ if start.is_null() || !start.is_aligned() => {
            Err("a column's memory is not aligned for its type".to_owned())
        }
        // SAFETY: the pointer is aligned, and the caller vouches for what is behind it.
        _ => Ok(unsafe { std::slice::from_raw_parts(start, len) }),
    }
}
