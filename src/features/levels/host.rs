//! The levels of a context: their textures, their files, and what a snapshot holds of them.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    Level,
    draw::{self, Scratch},
};
use crate::{
    abi,
    error::{Error, Notice, Result},
    event::Event,
    features::{Access, Feature, Records, Scope},
    frame::Expansion,
    handle::{Handle, Kind},
    os::{
        heap::{Room, collect_checked},
        watch::{Watch, read_if_saved},
    },
    resources::{DrawRange, Filter, files::Pictures},
};

/// Files are polled no more often than this.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// What an import gives. The level has no textures yet.
pub struct Loaded {
    pub level: Level,
    pub textures: Vec<Pictures>,
    /// One warning for each thing in the files that the level was loaded without.
    pub warnings: Vec<Error>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    level: Level,
    filter: Filter,
    revision: u32,
    /// If it is watched, the map and then each file that it needs.
    files: Vec<PathBuf>,
    /// Only in a snapshot: whether one of those has been saved since it was read.
    is_behind: bool,
    /// The textures from before the last reload. The host may have recorded sprites of them before it heard of it.
    old_textures: Vec<Handle>,
    /// Whether it was loaded again in this very submit, so that jobs may name layers that are gone.
    #[serde(skip)]
    is_fresh: bool,
}

pub type SavedLevels = Vec<(Handle, Entry)>;

#[derive(Default)]
pub struct Levels {
    all: Records<Entry>,
    watches: Records<Vec<Watch>>,
    last_poll: Option<Instant>,
    scratch: Scratch,
}

/// Adds a watch to `files` for each file just before it is read, so that no save is missed.
#[cfg(feature = "tiled")]
fn load(path: &Path, max_texture_size: u32, files: &mut Vec<Watch>) -> Result<Loaded> {
    use crate::{error::catch_decoder_panic, os::file};

    let mut read = |path: &Path| {
        let mut watch = Watch::new(path.into());
        watch.catch_up();
        files.push(watch);
        file::read(path, file::MAX_BYTES)
    };
    catch_decoder_panic(|| super::import(path, max_texture_size, &mut read))
}

#[cfg(not(feature = "tiled"))]
fn load(_: &Path, _: u32, _: &mut Vec<Watch>) -> Result<Loaded> {
    Err(crate::error::error!(Unsupported, "the import of Tiled maps is not built in"))
}

impl Feature for Levels {
    const KIND: Kind = Kind::Level;
    type Description = ();
    type Edit = ();
    type Saved = (SavedLevels,);
    type Uses<'a> = ();

    fn forget(scope: &mut Scope<'_, Self>, handle: Handle) {
        scope.host.watches.remove(handle);
        if let Some(entry) = scope.host.all.remove(handle) {
            scope.destroy_textures(&entry.level.textures);
            scope.destroy_textures(&entry.old_textures);
        }
    }

    fn before_submit(scope: &mut Scope<'_, Self>) -> Result<()> {
        let Levels { all, watches, last_poll, .. } = scope.host;
        for &handle in watches.0.keys() {
            all.get_mut(handle)?.is_fresh = false;
        }
        if watches.0.is_empty() || last_poll.is_some_and(|last| last.elapsed() < POLL_INTERVAL) {
            return Ok(());
        }
        *last_poll = Some(Instant::now());
        let mut saved = Vec::new();
        for (&handle, old_files) in &mut watches.0 {
            let Some(path) = all.get(handle)?.files.first() else { continue };
            let mut files = Vec::new();
            let read = || load(path, scope.services.max_texture_size()?, &mut files);
            if let Some(loaded) = read_if_saved(old_files, read) {
                saved.push((handle, files, loaded));
            }
        }
        for (handle, files, loaded) in saved {
            let outcome = scope.replace(handle, files, loaded);
            let event = match outcome.map_err(|error| scope.services.about(handle, error)) {
                Ok(()) => Event::of_outcome(handle, &Ok(())),
                Err(error) => Event::failure(abi::EVENT_WARNING, handle, &error),
            };
            scope.services.raise(event);
        }
        Ok(())
    }

    fn expand(scope: &mut Scope<'_, Self>, job: &mut Expansion<'_>) -> Result<()> {
        let Entry { level, filter, is_fresh, .. } = scope.host.all.get(job.group())?;
        let DrawRange { first, count, .. } = job.excerpt();
        let layers = level.range_of_layers(first, count);
        let layers = if *is_fresh { layers.unwrap_or_default() } else { layers? };
        draw::draw(level, layers, *filter, &mut scope.host.scratch, job)
    }

    fn save(scope: &mut Scope<'_, Self>) -> Result<Self::Saved> {
        // The cells and the pictures are shared, so the objects are most of a copy.
        const BYTES_PER_OBJECT: usize = 1024;
        Room::for_bytes(
            scope
                .host
                .all
                .0
                .values()
                .map(|entry| entry.level.objects.len() * BYTES_PER_OBJECT)
                .sum(),
        )?;
        let saved = scope.host.all.0.iter().map(|(&handle, entry)| {
            let is_behind = scope
                .host
                .watches
                .get(handle)
                .is_ok_and(|files| files.iter().any(Watch::is_behind));
            (handle, Entry { is_behind, ..entry.clone() })
        });
        Ok((collect_checked(saved)?,))
    }

    fn make_portable((levels,): &mut Self::Saved) {
        levels.iter_mut().for_each(|(_, entry)| entry.files.clear());
    }

    fn restore(scope: &mut Scope<'_, Self>, (levels,): Self::Saved) -> Result<()> {
        for (handle, mut entry) in levels {
            scope.services.check(handle, Kind::Level)?;
            for &texture in entry.level.textures.iter().chain(&entry.old_textures) {
                scope.services.check(texture, Kind::Texture)?;
            }
            entry.level.prepare()?;
            if !entry.files.is_empty() {
                let mut watches: Vec<Watch> = entry.files.iter().cloned().map(Watch::new).collect();
                if !entry.is_behind {
                    watches.iter_mut().for_each(Watch::catch_up);
                }
                scope.host.watches.insert(handle, watches)?;
            }
            scope.host.all.insert(handle, entry)?;
        }
        Ok(())
    }
}

impl Scope<'_, Levels> {
    fn destroy_textures(&self, textures: &[Handle]) {
        textures.iter().for_each(|&texture| self.services.destroy(texture));
    }

    /// Gives the level its textures, and tells the host of its warnings.
    fn adopt(
        &self,
        handle: Handle,
        Loaded { mut level, textures, warnings }: Loaded,
    ) -> Result<Level> {
        for (index, pictures) in textures.into_iter().enumerate() {
            let created =
                self.services.create_plain(handle, &format!("art {index}"), pictures.into());
            level.textures.push(created.inspect_err(|_| self.destroy_textures(&level.textures))?);
        }
        for warning in warnings {
            let event: Event = Notice::Warning(self.services.about(handle, warning)).into();
            self.services.raise(Event { visual: handle, ..event });
        }
        Ok(level)
    }

    fn watch(&mut self, handle: Handle, files: Vec<Watch>) -> Result<()> {
        self.host.all.get_mut(handle)?.files =
            files.iter().map(|watch| watch.path.clone()).collect();
        self.host.watches.insert(handle, files)
    }

    /// After a failure the level stays as it was, and the files that the failed load got to are watched.
    fn replace(&mut self, handle: Handle, files: Vec<Watch>, loaded: Result<Loaded>) -> Result<()> {
        self.watch(handle, files)?;
        let level = self.adopt(handle, loaded?)?;
        let entry = self.host.all.get_mut(handle)?;
        entry.revision = entry.revision.wrapping_add(1);
        let old = std::mem::replace(&mut entry.level, level);
        entry.is_fresh = true;
        let older = std::mem::replace(&mut entry.old_textures, old.textures);
        self.destroy_textures(&older);
        Ok(())
    }
}

impl dyn Access<Levels> + '_ {
    /// Reads the files on this thread, with no lock held. `flags` are `LEVEL_` flags.
    pub fn load(&self, path: &Path, label: &str, flags: u32) -> Result<Handle> {
        let mut files = Vec::new();
        let loaded = load(path, self.with(|scope| scope.services.max_texture_size())?, &mut files)?;
        self.wait_for_room(loaded.textures.iter().map(|each| each.pixels.len()).sum())?;
        self.with(|scope| {
            let handle = scope.create(Handle::NULL, label, ())?;
            let filter =
                if flags & abi::LEVEL_SMOOTH == 0 { Filter::Nearest } else { Filter::Linear };
            let is_watched = flags & abi::LEVEL_WATCH != 0 || scope.services.watches_files();
            let add = || {
                scope.host.all.0.try_reserve(1)?;
                let level = scope.adopt(handle, loaded)?;
                scope.host.all.insert(
                    handle,
                    Entry {
                        level,
                        filter,
                        revision: 0,
                        files: Vec::new(),
                        is_behind: false,
                        old_textures: Vec::new(),
                        is_fresh: false,
                    },
                )?;
                if is_watched { scope.watch(handle, files) } else { Ok(()) }
            };
            add().inspect_err(|_| scope.destroy(handle)).map(|()| handle)
        })
    }

    /// `work` also gets how often the level has been loaded again.
    pub fn with_level<R>(
        &self,
        handle: Handle,
        work: impl FnOnce(&mut Level, u32) -> Result<R>,
    ) -> Result<R> {
        self.with(|scope| {
            let Entry { level, revision, .. } = scope.host.all.get_mut(handle)?;
            work(level, *revision).map_err(|error| scope.services.about(handle, error))
        })
    }
}
