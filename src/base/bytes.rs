//! Bulk data, such as pixels and vertices.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{error::Result, fallible::try_to_vec};

/// A clone shares the bytes until one side changes them, so a snapshot copies nothing twice.
#[derive(Clone, Default)]
pub struct Bytes(Arc<Vec<u8>>);

impl Bytes {
    pub fn make_mut(&mut self) -> &mut Vec<u8> {
        Arc::make_mut(&mut self.0)
    }

    /// Copies shared bytes now. [`Bytes::make_mut`] would copy them too, but abort if memory is short.
    pub fn unshare(&mut self) -> Result<()> {
        if self.is_shared() {
            *self = try_to_vec(self)?.into();
        }
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn of<T: bytemuck::Pod>(items: &[T]) -> Result<Self> {
        Ok(try_to_vec(bytemuck::cast_slice(items))?.into())
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize::<Vec<u8>, D>(deserializer).map(Self::from)
    }
}
