//! The files that a resource was made from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Edit;
use crate::{
    assets::text,
    error::{Error, Result},
    shader::{MAX_SOURCE_BYTES, Source, Stage},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A stage with no path was given as text.
    Shader { vertex_path: Option<PathBuf>, fragment_path: Option<PathBuf> },
}

impl Origin {
    fn stages(&self) -> [(Stage, Option<&Path>); 2] {
        let Self::Shader { vertex_path, fragment_path } = self;
        [(Stage::Vertex, vertex_path.as_deref()), (Stage::Fragment, fragment_path.as_deref())]
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.stages().into_iter().filter_map(|(_, path)| path)
    }

    /// `given`, with the stages that have files as those are now.
    pub fn read_shader(&self, given: &Source) -> Result<Source> {
        let [vertex, fragment] = self.stages().map(|(stage, path)| match path {
            Some(path) => text::read(path, MAX_SOURCE_BYTES),
            None => Ok(given.text(stage).into()),
        });
        Source::new(&vertex?, &fragment?)
    }

    pub fn reload(&self, given: &Source) -> Result<Edit> {
        Ok(Edit::Shader { source: self.read_shader(given)?, origin: Some(self.clone()) })
    }

    /// Names the files in a compiler's error.
    pub fn locate(&self, error: Error) -> Error {
        let mut message = error.message().to_owned();
        for (stage, path) in self.stages() {
            if let Some(name) = path.and_then(Path::file_name) {
                message = message.replace(&stage.to_string(), &name.to_string_lossy());
            }
        }
        Error::new(error.code(), message)
    }
}
