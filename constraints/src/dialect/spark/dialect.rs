//! The [`Dialect`] of Spark.

use super::casts;
use super::syntax::{self, bytewise, full_match};
use crate::dialect::{Dialect, EngineKind, Shape};
use crate::lexer::{Lexicon, quote};
use crate::source::Format;
use crate::{Class, Error, Result, Value, pattern};

pub struct Spark;

/// Unicode's space separators.
const SPACES: &str = " \u{a0}\u{1680}\u{2000}\u{2001}\u{2002}\u{2003}\u{2004}\u{2005}\u{2006}\u{2007}\u{2008}\u{2009}\
                      \u{200a}\u{202f}\u{205f}\u{3000}";
const EMAIL: &str =
    r"[^@\p{IsWhite_Space}]++@[^@.\p{IsWhite_Space}]++(?:\.[^@.\p{IsWhite_Space}]++)++";
const UUID: &str = r"\p{XDigit}{8}(?:-\p{XDigit}{4}){3}-\p{XDigit}{12}";

impl Spark {
    /// A table expression for the file. Each of the further `options` starts with a comma.
    pub fn read_file(&self, path: &str, format: Format, options: &str) -> String {
        let (source, always) = match format {
            // Read line by line, a quoted line break would make two rows of one.
            Format::Csv => (
                "csv",
                "header = true, enforceSchema = false, multiLine = true, mode = 'FAILFAST'",
            ),
            Format::Json => ("json", "mode = 'FAILFAST'"),
            Format::Parquet => ("parquet", "mergeSchema = true"),
        };
        format!(
            "{source}.{} WITH ({always}{options})",
            self.identifier(path)
        )
    }
}

impl Dialect for Spark {
    fn lexicon(&self) -> Lexicon {
        Lexicon {
            backslash_escapes: true,
        }
    }

    fn unnest(&self, list: &str) -> String {
        format!("explode({list})")
    }

    fn identifier(&self, name: &str) -> String {
        quote(name, '`')
    }

    fn string(&self, text: &str) -> String {
        syntax::string(text)
    }

    fn text_type(&self) -> &'static str {
        "STRING"
    }

    fn wide_integer_type(&self) -> &'static str {
        "DECIMAL(38, 0)"
    }

    fn instant_type(&self) -> &'static str {
        "TIMESTAMP"
    }

    fn at_utc(&self, timestamp: &str) -> String {
        timestamp.to_owned()
    }

    /// Spark looks among its own functions before stored ones, and the session has no temporary
    /// ones.
    fn function_prefix(&self) -> &'static str {
        ""
    }

    fn operator(&self, left: &str, symbol: &str, right: &str) -> String {
        format!("({left} {symbol} {right})")
    }

    fn column_of_any_table(&self, _: &str) -> Option<String> {
        None
    }

    fn element_count(&self, value: &Value) -> Option<String> {
        let sql_type = value.sql_type.to_uppercase();
        (sql_type.starts_with("ARRAY<") || sql_type.starts_with("MAP<"))
            .then(|| format!("cardinality({})", value.sql))
    }

    fn list_length(&self, list: &str) -> String {
        format!("cardinality({list})")
    }

    fn field(&self, of_struct: &str, name: &str) -> String {
        format!("{of_struct}[{}]", self.string(name))
    }

    fn map_list(&self, list: &str, item: &str, value: &str) -> String {
        format!("transform({list}, {item} -> {value})")
    }

    fn any_element(&self, list: &str, item: &str, condition: &str) -> String {
        format!("exists({list}, {item} -> {condition})")
    }

    fn flatten(&self, lists: &str) -> String {
        format!("flatten(array_compact({lists}))")
    }

    fn is_same_type(&self, actual: &str, written: &str) -> String {
        let canonical =
            |name: &str| format!("lower(typeof(CAST(NULL AS {})))", casts::spark_type(name));
        let actual = match actual {
            // Spark's own name for a nested type does not quote its fields.
            nested if nested.ends_with('>') => self.string(&nested.to_lowercase()),
            // This is what DuckDB calls TIMESTAMP.
            "TIMESTAMP_NTZ" if written.eq_ignore_ascii_case("TIMESTAMP") => {
                return "true".to_owned();
            }
            plain => canonical(plain.split(" COLLATE ").next().unwrap_or(plain)),
        };
        format!("({actual} = {})", canonical(written))
    }

    fn quantile(&self, value: &str, fraction: f64) -> String {
        format!("percentile({value}, {fraction:e})")
    }

    fn native_deviation(&self, _: &str) -> Option<String> {
        None
    }

    fn float_sum(&self) -> (&'static str, f64) {
        ("sum", 1e-12)
    }

    fn json_array(&self, texts: &[String]) -> String {
        format!(
            "to_json(CAST(array({}) AS ARRAY<STRING>))",
            texts.join(", ")
        )
    }

    fn text_list(&self, texts: &[String]) -> String {
        let texts = texts.join(", ");
        format!("CAST(array_compact(array({texts})) AS ARRAY<STRING>)")
    }

    fn exact_form(&self, value: &Value) -> String {
        let sql_type = value.sql_type.to_uppercase();
        // Spark cannot sort these.
        if sql_type.contains("MAP<") || sql_type.contains("VARIANT") {
            format!("to_json(array({}))", value.sql)
        } else if value.collated && value.class == Class::Text {
            bytewise(&value.sql)
        } else {
            value.sql.clone()
        }
    }

    fn raise(&self, message: &str) -> String {
        syntax::raise(message)
    }

    fn computed_once(&self, name: &str) -> String {
        // Spark decides this for itself.
        format!("{name} AS")
    }

    fn computed_first(&self, name: &str, query: &str) -> String {
        format!("{} ({query})", self.computed_once(name))
    }

    fn has_shape(&self, text: &str, shape: Shape) -> String {
        match shape {
            // Most text starts with a visible ASCII character, which is much cheaper to see.
            Shape::Blank => {
                let text = bytewise(text);
                let spaces = self.string(SPACES);
                format!(
                    "(({text} < '!' OR {text} > '~') AND trim(LEADING {spaces} FROM {text}) = '')"
                )
            }
            Shape::Email => full_match(text, EMAIL),
            Shape::Uuid => full_match(text, UUID),
        }
    }

    fn has_length(&self, text: &str, shortest: u64, longest: u64) -> String {
        // A character takes one to four bytes, and counting bytes costs nothing.
        let enough_bytes = shortest.saturating_mul(4).saturating_sub(3);
        let is_sure = format!("octet_length({text}) BETWEEN {enough_bytes} AND {longest}");
        format!("({is_sure} OR length({text}) BETWEEN {shortest} AND {longest})")
    }

    fn like(&self, text: &str, pattern: &str) -> String {
        format!("{text} LIKE {}", self.string(&pattern.replace('\\', r"\\")))
    }

    fn matches(&self, text: &str, pattern: &str) -> Result<String> {
        let java = pattern::for_java(pattern).ok_or_else(|| {
            Error::new(format!("Spark cannot give the pattern `{pattern}` the meaning that it has in RE2"))
                .at(pattern)
                .help(r"it is invalid, or uses \p{…}, \Q…\E, \B, \C, an octal escape, (?U) or a class inside a class")
        })?;
        Ok(full_match(text, &java))
    }

    fn text_form(&self, value: &Value) -> Result<Value> {
        let has_zone = value.sql_type == "TIMESTAMP";
        if has_zone
            || matches!(value.class, Class::Float | Class::Blob | Class::Other)
                && value.sql_type != "VOID"
        {
            return Err(Error::new(format!(
                "Spark writes a {} as other text than DuckDB does",
                value.sql_type
            ))
            .help("make the text in the model, or use `check(label, expression)`"));
        }
        Ok(value.text(self))
    }

    fn read_text(&self, text: &str, sql_type: &str) -> String {
        casts::read_text(text, sql_type)
    }

    fn read_timestamp(&self, text: &str, formats: &[String]) -> String {
        let readings: Vec<String> = formats
            .iter()
            .map(|format| casts::read_timestamp(text, format))
            .collect();
        format!("coalesce({})", readings.join(", "))
    }

    fn fails_cast(&self, value: &Value, sql_type: &str) -> Result<String> {
        let cast = casts::try_cast(value, sql_type).ok_or_else(|| {
            Error::new(format!("Spark does not cast {} to {sql_type} as DuckDB does", value.sql_type))
                .at(sql_type)
                .help("for Spark's own meaning, use `check(label, col IS NULL OR try_cast(col AS type) IS NOT NULL)`")
        })?;
        Ok(format!("{cast} IS NULL"))
    }

    fn summand(&self, value: &Value) -> String {
        // Spark sums whole numbers in 64 bits.
        if value.sql_type == "BIGINT" {
            value.cast("DECIMAL(19, 0)").sql
        } else {
            value.sql.clone()
        }
    }

    fn position(&self, value: &Value) -> Result<Option<String>> {
        let number = match value.class {
            class if class.is_number() => value.sql.clone(),
            class if class.is_temporal() => format!("unix_micros({})", value.cast("TIMESTAMP").sql),
            _ => {
                return Err(Error::new(format!(
                    "Spark cannot order {} values on many executors",
                    value.sql_type
                )));
            }
        };
        Ok(Some(format!("CAST({number} AS DOUBLE)")))
    }

    fn call_macro(&self, name: &str, _: &[String]) -> Result<String> {
        Err(Error::new(format!(
            "`{name}` is a DuckDB macro, which Spark cannot run"
        ))
        .help("write it in Spark SQL with `check(label, expression)`"))
    }

    fn binary_collation(&self) -> &'static str {
        "UTF8_BINARY"
    }

    fn engine(&self) -> EngineKind {
        EngineKind::Spark
    }
}
