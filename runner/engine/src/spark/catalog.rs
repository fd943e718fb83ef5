//! Reads Spark's catalog.

use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Dialect, SearchPath, TableId};

use super::session::Session;
use crate::{Existing, Marker, SqlResult};

/// A table or a view.
pub struct Entry {
    pub name: String,
    /// `None` for a table.
    pub view_text: Option<String>,
}

/// The tables and views of a schema whose names match a pattern, without temporary ones.
pub fn entries(session: &Session, schema: &str, pattern: &str) -> SqlResult<Vec<Entry>> {
    let sql = format!(
        "SHOW TABLE EXTENDED IN {} LIKE {}",
        Spark.identifier(schema),
        Spark.string(pattern)
    );
    let mut entries = Vec::new();
    for row in session.query(&sql)? {
        if let [_, Some(name), Some(is_temporary), Some(details)] = row.as_slice()
            && is_temporary == "false"
        {
            entries.push(Entry {
                name: name.clone(),
                view_text: view_text(details),
            });
        }
    }
    Ok(entries)
}

pub fn existing(
    session: &Session,
    search_path: &SearchPath,
    schemas: &BTreeSet<String>,
) -> HashMap<TableId, Existing> {
    let mut found = HashMap::new();
    for schema in schemas {
        // The schema may not be there yet. A draft looks again before it takes a name.
        for entry in entries(session, schema, "*").unwrap_or_default() {
            let id = search_path.table_id(schema, &entry.name);
            found.insert(id, describe(entry));
        }
    }
    found
}

fn describe(entry: Entry) -> Existing {
    let marker = entry.view_text.as_deref().and_then(Marker::parse);
    // Every model is published as a view, so only the marker tells a view model from a table. An
    // adopted view keeps its rows as a table would.
    let is_view = marker.as_ref().is_some_and(Marker::is_of_view);
    let rows = match &marker {
        // Nothing writes to a version once it is published, so its count stays true.
        Some(marker) if !is_view => marker.rows,
        _ => None,
    };
    Existing {
        is_view,
        query: entry.view_text.filter(|_| marker.is_none()),
        marker,
        note: String::new(),
        rows,
        attachments: Vec::new(),
    }
}

/// A view's query in what `SHOW TABLE EXTENDED` says about it. The query may take several lines.
fn view_text(details: &str) -> Option<String> {
    const NEXT_FIELDS: [&str; 4] = [
        "\nView Original Text: ",
        "\nView Schema Mode: ",
        "\nView Catalog and Namespace: ",
        "\nView Query Output Columns: ",
    ];
    let (_, rest) = details.split_once("\nView Text: ")?;
    let end = NEXT_FIELDS
        .iter()
        .filter_map(|field| rest.find(field))
        .min()
        .or_else(|| rest.find('\n'));
    Some(rest[..end.unwrap_or(rest.len())].to_owned())
}
