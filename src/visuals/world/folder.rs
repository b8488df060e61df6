//! The built-in loader, for a folder of files that are named after their cells.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Coding, Content};
use crate::{
    assets::MAX_FILE_BYTES,
    cells::{Cell, Request},
    error::{Result, ensure, error},
    os::file,
    resources::files::{ImageFile, Input, Pictures},
    visuals::tilemap::{Map, Style},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Folder {
    pub path: PathBuf,
    pub coding: Coding,
    pub style: Arc<Style>,
}

fn picture(path: &Path) -> Result<Pictures> {
    ImageFile { input: Input::Path(path.into()), flags: 0 }
        .load()
        .map_err(|error| error.about(format_args!("{path:?}")))
}

impl Folder {
    pub fn check(&self) -> Result<()> {
        ensure!(self.path.is_dir(), File, "{:?} is not a folder", self.path);
        Ok(())
    }

    /// The level's own file, or else the cell's; and by how many levels that is too fine.
    fn find(
        &self,
        Request { cell: Cell(column, row), lod, .. }: Request,
        endings: &[&str],
    ) -> Result<Option<(PathBuf, u8)>> {
        for (stem, thinning) in
            [(format!("{column}_{row}_lod{lod}"), 0), (format!("{column}_{row}"), lod)]
        {
            for ending in
                endings.iter().flat_map(|ending| [ending.to_string(), ending.to_uppercase()])
            {
                let path = self.path.join(format!("{stem}.{ending}"));
                if path
                    .try_exists()
                    .map_err(|cause| error!(File, "cannot look for {path:?}: {cause}"))?
                {
                    return Ok(Some((path, thinning)));
                }
            }
        }
        Ok(None)
    }

    /// `None` if the cell has no file.
    pub fn load(&self, request: Request) -> Result<Option<Content>> {
        let (heights, tiles) =
            (self.find(request, &["png", "dds"])?, self.find(request, &["tmx", "tmj", "json"])?);
        let data = self
            .find(request, &["bin"])?
            .map(|(path, _)| file::read(&path, MAX_FILE_BYTES))
            .transpose()?;
        if heights.is_none() && tiles.is_none() && data.is_none() {
            // A drive that has gone away is a failure, and not an empty world.
            return self.check().map(|()| None);
        }
        let mut content = Content::new(request.lod, data.unwrap_or_default().into());
        if let Some((path, thinning)) = heights {
            let splat = self
                .find(request, &["splat.png", "splat.dds"])?
                .map(|(path, _)| picture(&path))
                .transpose()?;
            let added =
                content.add_terrain(&picture(&path)?, self.coding, splat.as_ref(), thinning);
            added.map_err(|error| error.about(format_args!("{path:?}")))?;
        }
        if let Some((path, _)) = tiles {
            let map = Map::import(&file::read(&path, MAX_FILE_BYTES)?, None, self.style.clone());
            content.add_tiles(map.map_err(|error| error.about(format_args!("{path:?}")))?);
        }
        Ok(Some(content))
    }
}
