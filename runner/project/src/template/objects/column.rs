//! dbt's `Column`, with the answers that it gives under dbt-duckdb.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, Value};
use minijinja::{Error, State};
use rowgate_constraints::lexer::quote;

use crate::template::arguments::CallArguments;
use crate::template::error::{invalid, unsupported};

const STRINGS: [&str; 4] = ["text", "character varying", "character", "varchar"];
const FLOATS: [&str; 5] = ["real", "float", "float4", "float8", "double"];
/// As in dbt, `DECIMAL(18,3)` is not among them.
const NUMERICS: [&str; 2] = ["numeric", "decimal"];
const INTEGERS: &str = "tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint \
                        int1 int2 int4 int8 short int signed long";
const DEFAULT_STRING_SIZE: i64 = 256;

#[derive(Debug)]
pub struct Column {
    name: String,
    dtype: String,
    char_size: Option<Value>,
    precision: Option<Value>,
    scale: Option<Value>,
}

pub fn translate_type(dtype: String) -> String {
    if dtype.eq_ignore_ascii_case("string") {
        "TEXT".to_owned()
    } else {
        dtype
    }
}

pub fn string_type(size: &Value) -> String {
    format!("character varying({size})")
}

pub fn numeric_type(dtype: &str, precision: Option<Value>, scale: Option<Value>) -> String {
    match precision.zip(scale) {
        Some((precision, scale)) => format!("{dtype}({precision},{scale})"),
        None => dtype.to_owned(),
    }
}

impl Column {
    pub fn new(name: String, dtype: String) -> Self {
        Self {
            name,
            dtype,
            char_size: None,
            precision: None,
            scale: None,
        }
    }

    pub fn of_arguments(given: &CallArguments) -> Result<Self, Error> {
        Ok(Self {
            char_size: given.optional(2, "char_size"),
            precision: given.optional(3, "numeric_precision"),
            scale: given.optional(4, "numeric_scale"),
            ..Self::new(given.text(0, "column")?, given.text(1, "dtype")?)
        })
    }

    fn is_one_of(&self, types: &[&str]) -> bool {
        types
            .iter()
            .any(|name| self.dtype.eq_ignore_ascii_case(name))
    }

    fn is_integer(&self) -> bool {
        self.is_one_of(&Vec::from_iter(INTEGERS.split_whitespace()))
    }

    fn string_size(&self) -> Value {
        let size = self.char_size.clone().filter(|_| self.dtype != "text");
        size.unwrap_or(DEFAULT_STRING_SIZE.into())
    }

    fn data_type(&self) -> String {
        if self.is_one_of(&STRINGS) {
            string_type(&self.string_size())
        } else if self.is_one_of(&NUMERICS) {
            numeric_type(&self.dtype, self.precision.clone(), self.scale.clone())
        } else {
            self.dtype.clone()
        }
    }
}

impl Object for Column {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "name" | "column" => self.name.as_str().into(),
            "quoted" => quote(&self.name, '"').into(),
            "dtype" => self.dtype.as_str().into(),
            "data_type" | "expanded_data_type" => self.data_type().into(),
            "char_size" => self.char_size.clone().into(),
            "numeric_precision" => self.precision.clone().into(),
            "numeric_scale" => self.scale.clone().into(),
            "fields" if self.dtype.starts_with("STRUCT") => unsupported("Column.fields").into(),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let is_struct = self.dtype.to_lowercase().starts_with("struct");
        Ok(match (method, arguments) {
            ("is_string", []) => self.is_one_of(&STRINGS).into(),
            ("is_float", []) => self.is_one_of(&FLOATS).into(),
            ("is_numeric", []) => self.is_one_of(&NUMERICS).into(),
            ("is_integer", []) => self.is_integer().into(),
            ("is_number", []) => {
                (self.is_integer() || self.is_one_of(&FLOATS) || self.is_one_of(&NUMERICS)).into()
            }
            ("is_struct", []) => is_struct.into(),
            ("flatten", []) if !is_struct => vec![Value::from_dyn_object(Arc::clone(self))].into(),
            ("string_size", []) if self.is_one_of(&STRINGS) => self.string_size(),
            ("string_size", []) => return Err(invalid(format!("`{}` is no string", self.name))),
            ("string_type", [size]) => string_type(size).into(),
            ("literal", [value]) => format!("{value}::{}", self.data_type()).into(),
            _ => return Err(unsupported(&format!("Column.{method}"))),
        })
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "<Column {} ({})>", self.name, self.dtype)
    }
}
