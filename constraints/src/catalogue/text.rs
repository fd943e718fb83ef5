//! Constraints on each row's text. A column of another type is read in its text form.

use super::definition::{Definition, Example, Family, Traits};
use crate::Result;
use crate::context::Context;
use crate::criterion::Criterion;
use crate::dialect::Shape;
use crate::grammar::Param;

const COLUMN: Param = Param::Column("column");

pub const NOT_EMPTY: Definition = Definition {
    name: "not_empty",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates when the value is NULL, empty or only spaces, no-break and other Unicode spaces included. \
              A list or a map is empty if it has no elements.",
    example: Example::new(
        "not_empty(name)",
        "name",
        "('Ada'), (''), ('  '), (NULL)",
        Some(3),
    ),
    criterion: |cx| {
        let value = cx.value()?;
        if let Some(elements) = cx.dialect.element_count(&value) {
            return Ok(Criterion::rows(format!("coalesce({elements}, 0) = 0")));
        }
        let text = value.text(cx.dialect).sql;
        Ok(Criterion::rows(format!(
            "{} IS NOT FALSE",
            cx.dialect.has_shape(&text, Shape::Blank)
        )))
    },
    complaint: |_, reading| reading.share("are NULL, empty or only spaces"),
};

pub const LIKE: Definition = Definition {
    name: "like",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::LikePattern],
    summary: "A row violates when the value does not match the SQL `LIKE` pattern.",
    example: Example::new(
        "like(email, %@%)",
        "email",
        "('a@b'), ('ab'), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        Ok(Criterion::filtered_rows(format!(
            "NOT ({})",
            cx.dialect.like(&cx.text()?, &cx.args.text)
        )))
    },
    complaint: |args, reading| reading.share(&format!("are not like {}", args.text)),
};

pub const NOT_LIKE: Definition = Definition {
    name: "not_like",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::LikePattern],
    summary: "A row violates when the value matches the SQL `LIKE` pattern.",
    example: Example::new(
        "not_like(name, %test%)",
        "name",
        "('a test row'), ('Ada'), (NULL)",
        Some(1),
    ),
    criterion: |cx| {
        Ok(Criterion::filtered_rows(
            cx.dialect.like(&cx.text()?, &cx.args.text),
        ))
    },
    complaint: |args, reading| reading.share(&format!("are like {}", args.text)),
};

pub const MATCHES: Definition = Definition {
    name: "matches",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Regex],
    summary: "A row violates when the **whole** value does not match the regular expression. The syntax is RE2's, in \
              which `\\d` and `\\w` are ASCII.",
    example: Example::new(
        r"matches(phone, \+[0-9]+)",
        "phone",
        "('+4612'), ('4612'), ('+46x')",
        Some(2),
    ),
    criterion: |cx| {
        Ok(Criterion::rows(format!(
            "NOT {}",
            cx.dialect.matches(&cx.text()?, &cx.args.text)?
        )))
    },
    complaint: |args, reading| reading.share(&format!("do not match {}", args.text)),
};

pub const EMAIL: Definition = Definition {
    name: "email",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates unless the value is one `@` between a non-empty local part and two or more non-empty \
              dot-separated labels, with no white space.",
    example: Example::new(
        "email(contact)",
        "contact",
        "('a+b@example.com'), ('a@example'), ('a b@example.com')",
        Some(2),
    ),
    criterion: |cx| lacks_shape(cx, Shape::Email),
    complaint: |_, reading| reading.share("are not e-mail addresses"),
};

pub const UUID: Definition = Definition {
    name: "uuid",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN],
    summary: "A row violates unless the value is 8-4-4-4-12 hex digits, in either case.",
    example: Example::new(
        "uuid(id)",
        "id",
        "('0f8fad5b-d9cb-469f-a165-70867728950e'), ('0f8fad5b')",
        Some(1),
    ),
    criterion: |cx| lacks_shape(cx, Shape::Uuid),
    complaint: |_, reading| reading.share("are not UUIDs"),
};

fn lacks_shape(cx: &Context, shape: Shape) -> Result<Criterion> {
    Ok(Criterion::rows(format!(
        "NOT {}",
        cx.dialect.has_shape(&cx.text()?, shape)
    )))
}

pub const LENGTH_BETWEEN: Definition = Definition {
    name: "length_between",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Count("shortest"), Param::Count("longest")],
    summary: "A row violates when the value's length is outside the bounds, which are inclusive. It counts the \
              characters of a text, and the elements of a list or a map.",
    example: Example::new(
        "length_between(name, 1, 3)",
        "name",
        "(''), ('Ada'), ('Grace'), (NULL)",
        Some(2),
    ),
    criterion: |cx| wrong_length(cx, cx.args.counts[0], cx.args.counts[1]),
    complaint: |args, reading| {
        reading.share(&format!(
            "do not have a length of {} to {}",
            args.counts[0], args.counts[1]
        ))
    },
};

pub const LENGTH_EQ: Definition = Definition {
    name: "length_eq",
    family: Family::Row,
    traits: Traits::NONE,
    params: &[COLUMN, Param::Count("length")],
    summary: "A row violates when the value's length, in characters or elements, is another.",
    example: Example::new(
        "length_eq(code, 3)",
        "code",
        "('SEK'), ('åäö'), ('SE')",
        Some(1),
    ),
    criterion: |cx| wrong_length(cx, cx.args.counts[0], cx.args.counts[0]),
    complaint: |args, reading| {
        reading.share(&format!("do not have a length of {}", args.counts[0]))
    },
};

fn wrong_length(cx: &Context, shortest: u64, longest: u64) -> Result<Criterion> {
    if let Some(elements) = cx.dialect.element_count(&cx.value()?) {
        return Ok(Criterion::rows(format!(
            "{elements} NOT BETWEEN {shortest} AND {longest}"
        )));
    }
    Ok(Criterion::filtered_rows(format!(
        "NOT {}",
        cx.dialect.has_length(&cx.text()?, shortest, longest)
    )))
}
