//! What a node stands for.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Model,
    /// A CSV file that a dbt project loads.
    Seed,
    /// A model that its readers inline, so that it has no table.
    Ephemeral,
    /// A table of someone else's that a dbt project tests.
    Source,
    /// A dbt test that reads no other node.
    Test,
}

impl NodeKind {
    /// Whether a node of this kind builds a table or view for users to read.
    pub fn is_published(self) -> bool {
        matches!(self, Self::Model | Self::Seed)
    }
}
