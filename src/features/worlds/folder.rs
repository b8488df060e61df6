//! The built-in loader, for a folder of files that are named after their cells.

use std::{
    path::{Component, MAIN_SEPARATOR, Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    Content, HeightCoding, Site,
    cells::{Cell, Request},
};
use crate::{
    error::{Error, Result, ensure},
    features::tiles::{Map, Style},
    os::file::{self, MAX_BYTES},
    resources::files::{ImageFile, Input, Pictures},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Folder {
    pub path: PathBuf,
    pub coding: HeightCoding,
    pub style: Arc<Style>,
}

pub const MAX_LOADER_THREADS: u32 = 64;

/// What a snapshot says of a world's loader.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedLoader {
    /// A callback, or a folder whose path a snapshot must not reveal.
    Withheld,
    /// The folder's path is as the host gave it, but with forward slashes.
    Folder { folder: Folder, threads: u32 },
}

/// Only such a path may be in a snapshot: it reveals nothing of the player's folders, and cannot lead to
/// them.
fn is_inside_working_folder(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl SavedLoader {
    /// `given` is the folder's path as the host gave it.
    pub fn of_folder(folder: &Folder, given: &Path, threads: u32) -> Self {
        if is_inside_working_folder(given) {
            // A game that was saved on Windows may be loaded where a backslash does not separate.
            let path = given.to_string_lossy().replace(MAIN_SEPARATOR, "/").into();
            Self::Folder { folder: Folder { path, ..folder.clone() }, threads }
        } else {
            Self::Withheld
        }
    }

    /// Checks a loader out of a snapshot.
    pub(super) fn check(&self) -> Result<()> {
        if let Self::Folder { folder, threads } = self {
            ensure!(
                is_inside_working_folder(&folder.path),
                InvalidValue,
                "a loader's folder is outside the working folder"
            );
            ensure!(
                (1..=MAX_LOADER_THREADS).contains(threads),
                Limit,
                "a loader has {threads} threads"
            );
        }
        Ok(())
    }
}

/// Puts the path before an error's message.
fn about(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.about(format_args!("{path:?}"))
}

/// Takes a folder out of the paths in an error's message.
pub(super) fn without_folder(error: Error, folder: &Path) -> Error {
    // Messages quote their paths, with escapes.
    let quoted = format!("{:?}", folder.join(""));
    Error::new(error.code(), error.message().replace(&quoted[..quoted.len() - 1], "\""))
}

fn load_picture(path: &Path) -> Result<Pictures> {
    ImageFile { input: Input::Path(path.into()), flags: 0 }.load().map_err(about(path))
}

impl Folder {
    pub fn check(&self) -> Result<()> {
        ensure!(self.path.is_dir(), File, "{:?} is not a folder", self.path);
        Ok(())
    }

    /// Finds the level's own file, or else the cell's. Also returns by how many levels that file is too fine.
    fn find(
        &self,
        Request { cell, lod, level, .. }: Request,
        endings: &[&str],
    ) -> Result<Option<(PathBuf, u8)>> {
        let Cell(column, row) = cell.first_within(level);
        let span = if level == 0 { String::new() } else { format!("_span{}", 1 << level) };
        for (stem, thinning) in
            [(format!("{column}_{row}{span}_lod{lod}"), 0), (format!("{column}_{row}{span}"), lod)]
        {
            for ending in endings {
                if let Some(path) = file::find_in(&self.path, &format!("{stem}.{ending}"))? {
                    return Ok(Some((path, thinning)));
                }
            }
        }
        Ok(None)
    }

    /// `None` if the cell has no file. An error names the file without the folder, because it becomes
    /// an event, and a snapshot that a player sends may hold that.
    pub fn load(&self, request: Request, site: Site) -> Result<Option<Content>> {
        self.read(request, site).map_err(|error| without_folder(error, &self.path))
    }

    fn read(&self, request: Request, site: Site) -> Result<Option<Content>> {
        let heights = self.find(request, &["png", "dds"])?;
        // A far cell is terrain alone.
        let find_near = |endings: &[&str]| {
            if request.level == 0 { self.find(request, endings) } else { Ok(None) }
        };
        let tiles = find_near(&["tmx", "tmj", "json"])?;
        let data = match find_near(&["bin"])? {
            Some((path, _)) => Some(file::read(&path, MAX_BYTES)?),
            None => None,
        };
        if heights.is_none() && tiles.is_none() && data.is_none() {
            // A drive that has gone away is a failure, and not an empty world.
            ensure!(self.path.is_dir(), File, "the loader's folder is not there");
            return Ok(None);
        }
        let mut content = Content::new(site, request.lod, data.unwrap_or_default().into());
        if let Some((path, thinning)) = heights {
            // Far cells take the place of thinner rings, and unlike those they come with no pop.
            let thinning = if site.space.far_levels > 0 { 0 } else { thinning };
            let splat = match self.find(request, &["splat.png", "splat.dds"])? {
                Some((path, _)) => Some(load_picture(&path)?),
                None => None,
            };
            let heights = if self.coding.takes_red() {
                Pictures::load_heights(&path).map_err(about(&path))?
            } else {
                load_picture(&path)?
            };
            let added = content.add_terrain(&heights, self.coding, splat.as_ref(), thinning);
            added.map_err(about(&path))?;
        }
        if let Some((path, _)) = tiles {
            let map = Map::import(&file::read(&path, MAX_BYTES)?, None, true, self.style.clone());
            content.add_tiles(map.map_err(about(&path))?)?;
        }
        Ok(Some(content))
    }
}
