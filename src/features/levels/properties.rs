//! What a designer can say about anything in a map.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Property {
    pub name: String,
    /// A `PROPERTY_` value.
    pub kind: u32,
    pub type_name: String,
    pub text: String,
    pub number: f64,
    pub color: [f32; 4],
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tags {
    pub name: Arc<str>,
    pub class: Arc<str>,
    /// Sorted by their names, each of which is there once.
    pub properties: Vec<Property>,
}

impl Tags {
    pub fn property(&self, name: &str) -> Option<&Property> {
        let at = self.properties.binary_search_by(|each| each.name.as_str().cmp(name));
        at.ok().map(|at| &self.properties[at])
    }
}
