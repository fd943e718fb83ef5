//! DuckDB's SQL, with the extension's native functions.

use super::{Dialect, EngineKind, Shape};
use crate::lexer::{Lexicon, quote};
use crate::{Result, Value, pattern};

pub struct DuckDb;

impl Dialect for DuckDb {
    fn lexicon(&self) -> Lexicon {
        Lexicon::default()
    }

    fn unnest(&self, list: &str) -> String {
        format!("unnest({list})")
    }

    fn identifier(&self, name: &str) -> String {
        quote(name, '"')
    }

    fn string(&self, text: &str) -> String {
        let quoted = quote(text, '\'');
        // A NUL would end the statement where it passes through the C API.
        if text.contains('\0') {
            format!("concat({})", quoted.replace('\0', "', chr(0), '"))
        } else {
            quoted
        }
    }

    fn text_type(&self) -> &'static str {
        "VARCHAR"
    }

    fn wide_integer_type(&self) -> &'static str {
        "HUGEINT"
    }

    fn instant_type(&self) -> &'static str {
        "TIMESTAMPTZ"
    }

    fn at_utc(&self, timestamp: &str) -> String {
        format!("timezone('UTC', {timestamp})")
    }

    fn function_prefix(&self) -> &'static str {
        "system.main."
    }

    fn operator(&self, left: &str, symbol: &str, right: &str) -> String {
        format!(
            "{}{}({left}, {right})",
            self.function_prefix(),
            self.identifier(symbol)
        )
    }

    fn column_of_any_table(&self, name: &str) -> Option<String> {
        Some(format!(
            "COLUMNS({})",
            self.string(&format!("(?i)^{}$", regex_syntax::escape(name)))
        ))
    }

    fn element_count(&self, value: &Value) -> Option<String> {
        if value.sql_type.ends_with(']') {
            return Some(self.list_length(&value.sql));
        }
        value
            .sql_type
            .starts_with("MAP(")
            .then(|| format!("cardinality({})", value.sql))
    }

    fn list_length(&self, list: &str) -> String {
        format!("len({list})")
    }

    fn field(&self, of_struct: &str, name: &str) -> String {
        format!("struct_extract({of_struct}, {})", self.string(name))
    }

    fn map_list(&self, list: &str, item: &str, value: &str) -> String {
        format!("list_transform({list}, lambda {item}: {value})")
    }

    fn any_element(&self, list: &str, item: &str, condition: &str) -> String {
        format!("(len(list_filter({list}, lambda {item}: {condition})) > 0)")
    }

    fn flatten(&self, lists: &str) -> String {
        format!("flatten({lists})")
    }

    fn is_same_type(&self, actual: &str, written: &str) -> String {
        // The case of a field's name is as free as that of a column's.
        let [actual, written] =
            [actual, written].map(|name| format!("lower(typeof(CAST(NULL AS {name})))"));
        format!("({actual} = {written})")
    }

    fn quantile(&self, value: &str, fraction: f64) -> String {
        format!("quantile_cont({value}, {fraction:e})")
    }

    fn native_deviation(&self, value: &str) -> Option<String> {
        Some(format!("rowgate_deviation({value})"))
    }

    /// Kahan's summation, whose error does not grow with the number of values.
    fn float_sum(&self) -> (&'static str, f64) {
        ("fsum", 1e-15)
    }

    fn json_array(&self, texts: &[String]) -> String {
        format!("CAST(to_json(list_value({})) AS VARCHAR)", texts.join(", "))
    }

    fn text_list(&self, texts: &[String]) -> String {
        if texts.is_empty() {
            return "CAST(list_value() AS VARCHAR[])".to_owned();
        }
        let texts = texts.join(", ");
        format!("list_filter(list_value({texts}), lambda __text: __text IS NOT NULL)")
    }

    fn exact_form(&self, value: &Value) -> String {
        if value.collated {
            format!("encode({})", value.sql)
        } else {
            value.sql.clone()
        }
    }

    fn raise(&self, message: &str) -> String {
        format!("error({message})")
    }

    fn computed_once(&self, name: &str) -> String {
        format!("{name} AS MATERIALIZED")
    }

    /// DuckDB 2.0 streams a materialized CTE to its readers, and 2.0.0 can then hang under a
    /// `LIMIT`. It does not stream one that holds a recursive CTE.
    fn computed_first(&self, name: &str, query: &str) -> String {
        let always = "WITH RECURSIVE __once AS (SELECT true AS __holds UNION ALL \
                      SELECT __holds FROM __once WHERE NOT __holds) SELECT __holds FROM __once";
        format!(
            "{} (SELECT * FROM ({query}) WHERE ({always}))",
            self.computed_once(name)
        )
    }

    fn has_shape(&self, text: &str, shape: Shape) -> String {
        match shape {
            Shape::Blank => format!("rowgate_is_blank({text})"),
            Shape::Email => format!("rowgate_is_email({text})"),
            Shape::Uuid => format!("rowgate_is_uuid({text})"),
        }
    }

    fn has_length(&self, text: &str, shortest: u64, longest: u64) -> String {
        format!("(length({text}) BETWEEN {shortest} AND {longest})")
    }

    fn like(&self, text: &str, pattern: &str) -> String {
        self.operator(text, "~~", &self.string(pattern))
    }

    fn matches(&self, text: &str, pattern: &str) -> Result<String> {
        let function = if pattern::for_regex_crate(pattern).is_some() {
            "rowgate_matches"
        } else {
            "regexp_full_match"
        };
        Ok(format!("{function}({text}, {})", self.string(pattern)))
    }

    fn text_form(&self, value: &Value) -> Result<Value> {
        Ok(value.text(self))
    }

    fn read_text(&self, text: &str, sql_type: &str) -> String {
        let cast = format!("TRY_CAST({text} AS {sql_type})");
        if sql_type != "TIMESTAMP" {
            return cast;
        }
        // That cast would drop an offset without applying it.
        let has_zone = format!("rowgate_matches({text}, '(?s).*:.*[A-Za-z+-].*')");
        format!(
            "CASE WHEN {has_zone} THEN CAST(TRY_CAST({text} AS TIMESTAMPTZ) AS TIMESTAMP) ELSE {cast} END"
        )
    }

    fn read_timestamp(&self, text: &str, formats: &[String]) -> String {
        let formats: Vec<String> = formats.iter().map(|format| self.string(format)).collect();
        format!("try_strptime({text}, [{}])", formats.join(", "))
    }

    fn summand(&self, value: &Value) -> String {
        value.sql.clone()
    }

    fn position(&self, _: &Value) -> Result<Option<String>> {
        Ok(None)
    }

    fn fails_cast(&self, value: &Value, sql_type: &str) -> Result<String> {
        Ok(format!("TRY_CAST({} AS {sql_type}) IS NULL", value.sql))
    }

    fn call_macro(&self, name: &str, arguments: &[String]) -> Result<String> {
        Ok(format!(
            "{}({})",
            self.identifier(name),
            arguments.join(", ")
        ))
    }

    fn binary_collation(&self) -> &'static str {
        "\"binary\""
    }

    fn engine(&self) -> EngineKind {
        EngineKind::DuckDb
    }
}
