//! What the first pass finds in one package.

use crate::model::Model;
use crate::properties::Properties;
use crate::reader::Reader;
use crate::sources::SourceTable;

pub struct Contents<'a> {
    pub reader: Reader<'a>,
    pub properties: &'a Properties,
    pub models: Vec<Model>,
    pub sources: Vec<SourceTable>,
}
