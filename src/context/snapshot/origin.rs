//! The files that a resource was made from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Edit;
use crate::{
    error::Result,
    resources::{
        FormatSet,
        files::{ImageFile, Input},
    },
    shader::{Source, SourceDesc},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// `files` are its stages and all that they include.
    Shader {
        recipe: SourceDesc,
        files: Vec<PathBuf>,
    },
    Image {
        path: PathBuf,
        flags: u32,
    },
}

impl Origin {
    /// Reads a shader as its files are now. It has an origin only if it has any files.
    pub fn resolve(recipe: SourceDesc) -> Result<(Source, Option<Self>)> {
        let mut files = Vec::new();
        let mut includes = crate::context::feature_list::includes();
        includes.push(crate::shading::lighting::INCLUDE);
        let source = recipe.resolve(&includes, &mut files)?;
        Ok((source, (!files.is_empty()).then_some(Self::Shader { recipe, files })))
    }

    pub fn of_image(file: &ImageFile) -> Option<Self> {
        match &file.input {
            Input::Path(path) => Some(Self::Image { path: path.clone(), flags: file.flags }),
            Input::Data(_) => None,
        }
    }

    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Shader { files, .. } => files,
            Self::Image { path, .. } => std::slice::from_ref(path),
        }
    }

    pub fn reload(&self, native: FormatSet) -> Result<Edit> {
        match self {
            Self::Shader { recipe, .. } => {
                let (source, origin) = Self::resolve(recipe.clone())?;
                Ok(Edit::Shader { source, origin })
            }
            Self::Image { path, flags } => {
                let file = ImageFile { input: Input::Path(path.clone()), flags: *flags };
                file.load_for(native).map(Edit::Image)
            }
        }
    }
}
