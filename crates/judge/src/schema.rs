//! The official JSON Schema, compiled for judging.

use std::sync::Arc;

/// The message definitions to judge by. Clones share them. The default is the embedded schema.
#[derive(Debug, Clone, Default)]
pub struct Schema(pub Arc<serde_json::Value>);

/// Why a document cannot serve as the schema. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[error("not an ACP schema: {0}")]
pub struct SchemaError(String);

impl Schema {
    /// Compiles a document in the form of the official `schema.json`.
    pub fn new(document: &serde_json::Value) -> Result<Self, SchemaError> {
        let definitions = document.get("$defs").ok_or(SchemaError("no `$defs`".to_owned()))?;
        Ok(Self(Arc::new(definitions.clone())))
    }
}
