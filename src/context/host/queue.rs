//! The one ordered queue from the host's threads to the render thread.

use std::collections::{VecDeque, hash_map::Entry};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    context::snapshot::{self, Command, Description, Edit, Resource, SavedFrame},
    error::Result,
    frame::Frame,
    handle::Handle,
    os::{heap, window::Window},
    peak::Peak,
};

const GIVEN: usize = 0;
const LOADED: usize = 1;

/// Its account, and how much it takes of that. What kakan loads by itself has its own, so that it
/// never makes the host wait.
fn weight(command: &Command) -> (usize, usize) {
    let account = if matches!(command, Command::Edit(_, Edit::Image(_) | Edit::Failure(_))) {
        LOADED
    } else {
        GIVEN
    };
    (account, size_of::<Item>() + command.bytes())
}

/// The resource that a command creates or edits, so that a later edit of that must not pass it.
fn subject(command: &Command) -> Option<Handle> {
    match command {
        Command::Create(Resource { handle, .. }) | Command::Edit(handle, _) => Some(*handle),
        Command::Destroy { .. } => None,
    }
}

/// The picture that a command starts to read back.
fn source_of_read(command: &Command) -> Option<Handle> {
    match command {
        Command::Create(Resource { description: Description::Reading { source, .. }, .. }) => {
            Some(*source)
        }
        _ => None,
    }
}

enum Item {
    Command(Command),
    Frame(Frame),
}

/// Edits for the next frame that came up while the last one may still have to be drawn again. The commands
/// behind them go on, since logic may be waiting for one of those.
#[derive(Default)]
struct SetAside {
    commands: Vec<Command>,
    resources: FxHashSet<Handle>,
    bytes: usize,
}

/// The bounds are for callers to wait on: the queue itself refuses and drops nothing.
pub struct Queue {
    /// Edits that tasks made for the frame that is held. They come first.
    urgent: VecDeque<Command>,
    set_aside: SetAside,
    items: VecDeque<Item>,
    /// Destroys that `items` had no memory for, each with its `last_frame`. They come once `items` is empty.
    /// There is room in here for every resource, so that destroying one cannot fail.
    late_destroys: Vec<(Handle, u64)>,
    /// For each resource, how many of `items` create or edit it.
    subjects: FxHashMap<Handle, usize>,
    frames: usize,
    bytes: [usize; 2],
    max_frames: usize,
    max_bytes: usize,
    /// The most commands since the last frame was taken.
    longest: usize,
    peak: Peak,
}

impl Queue {
    pub fn new(max_frames: usize, max_bytes: usize) -> Self {
        Self {
            urgent: VecDeque::new(),
            set_aside: SetAside::default(),
            items: VecDeque::new(),
            late_destroys: Vec::new(),
            subjects: FxHashMap::default(),
            frames: 0,
            bytes: [0; 2],
            max_frames,
            max_bytes,
            longest: 0,
            peak: Peak::default(),
        }
    }

    /// Without what is set aside.
    pub fn len(&self) -> usize {
        let destroys =
            if self.set_aside.commands.is_empty() { self.late_destroys.len() } else { 0 };
        self.urgent.len() + self.items.len() + destroys
    }

    pub fn urgent_len(&self) -> usize {
        self.urgent.len()
    }

    pub fn has_frame(&self) -> bool {
        self.frames > 0
    }

    pub fn has_room_for_frame(&self) -> bool {
        self.frames < self.max_frames
    }

    /// Data that is larger than the bound goes through alone.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.bytes[GIVEN] == 0 || self.bytes[GIVEN].saturating_add(bytes) <= self.max_bytes
    }

    pub fn has_room_for_load(&self) -> bool {
        self.bytes[LOADED] < self.max_bytes
    }

    /// Makes sure that so many commands can be pushed with no large allocation.
    pub fn reserve(&mut self, commands: usize) -> Result<()> {
        self.items.try_reserve(commands)?;
        Ok(self.subjects.try_reserve(commands)?)
    }

    /// Makes sure that so many resources can be destroyed, however short memory is by then.
    pub fn reserve_destroys(&mut self, resources: usize) -> Result<()> {
        Ok(self.late_destroys.try_reserve(resources)?)
    }

    /// How many commands it takes to start each read-back that is ahead of the next frame.
    pub fn commands_to_last_read(&self) -> usize {
        let queued = self.items.iter().map_while(|item| match item {
            Item::Command(command) => Some(command),
            Item::Frame(_) => None,
        });
        let reads = self
            .urgent
            .iter()
            .chain(queued)
            .enumerate()
            .filter(|(_, command)| source_of_read(command).is_some());
        reads.last().map_or(0, |(at, _)| at + 1)
    }

    fn count_in(&mut self, command: &Command) {
        let (account, bytes) = weight(command);
        self.bytes[account] += bytes;
        self.longest = self.longest.max(self.len() + self.set_aside.commands.len());
    }

    fn count_out(&mut self, command: &Command) {
        let (account, bytes) = weight(command);
        self.bytes[account] -= bytes;
    }

    fn count_item_in(&mut self, command: &Command) {
        self.count_in(command);
        if let Some(handle) = subject(command) {
            *self.subjects.entry(handle).or_default() += 1;
        }
    }

    pub fn push(&mut self, command: Command) {
        if let Command::Destroy { handle, last_frame } = command
            && self.items.try_reserve(1).is_err()
        {
            self.late_destroys.push((handle, last_frame));
            return;
        }
        self.count_item_in(&command);
        self.items.push_back(Item::Command(command));
    }

    /// Puts it first, unless that would pass another command for the same resource.
    pub fn push_urgent(&mut self, handle: Handle, edit: Edit) {
        let command = Command::Edit(handle, edit);
        let may_pass =
            !self.subjects.contains_key(&handle) && !self.set_aside.resources.contains(&handle);
        if may_pass && self.urgent.try_reserve(1).is_ok() {
            self.count_in(&command);
            self.urgent.push_back(command);
        } else {
            self.push(command);
        }
    }

    /// Undoes [`Queue::pop_command`].
    pub fn put_back(&mut self, command: Command) {
        self.count_in(&command);
        self.urgent.push_front(command);
    }

    pub fn save(&self) -> impl Iterator<Item = Result<snapshot::Item>> {
        let saved = |command: Command| Ok(snapshot::Item::Command(command));
        let first = self.urgent.iter().chain(&self.set_aside.commands).cloned().map(saved);
        let items = self.items.iter().map(move |item| match item {
            Item::Command(command) => saved(command.clone()),
            Item::Frame(frame) => SavedFrame::of(frame).map(snapshot::Item::Frame),
        });
        let destroys = self
            .late_destroys
            .iter()
            .map(|&(handle, last_frame)| Command::Destroy { handle, last_frame });
        first.chain(items).chain(destroys.map(saved))
    }

    /// That of a surface which is waiting to be created.
    pub fn window(&self) -> Option<Window> {
        let queued = self.items.iter().filter_map(|item| match item {
            Item::Command(command) => Some(command),
            Item::Frame(_) => None,
        });
        self.urgent.iter().chain(queued).find_map(|command| match command {
            Command::Create(resource) => resource.description.window(),
            _ => None,
        })
    }

    pub fn push_frame(&mut self, frame: Frame) {
        self.frames += 1;
        self.items.push_back(Item::Frame(frame));
    }

    /// The next item, if it is a command.
    pub fn pop_command(&mut self) -> Option<Command> {
        if let Some(command) = self.urgent.pop_front() {
            self.count_out(&command);
            return Some(command);
        }
        // What is set aside may be an edit of the same resource.
        if self.items.is_empty() && self.set_aside.commands.is_empty() {
            let (handle, last_frame) = self.late_destroys.pop()?;
            return Some(Command::Destroy { handle, last_frame });
        }
        let Item::Command(command) =
            self.items.pop_front_if(|item| matches!(item, Item::Command(_)))?
        else {
            return None;
        };
        self.count_out(&command);
        if let Some(Entry::Occupied(mut count)) =
            subject(&command).map(|handle| self.subjects.entry(handle))
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        Some(command)
    }

    /// Sets the next command aside if it would change a resource that `is_shown`, and says whether it did.
    /// It fails if that command cannot go on unless all that is set aside is carried out first.
    pub fn set_next_aside(
        &mut self,
        is_shown: impl Fn(Handle) -> bool,
    ) -> Result<bool, MustResume> {
        let Some(Item::Command(command)) = self.items.front().filter(|_| self.urgent.is_empty())
        else {
            return Ok(false);
        };
        let SetAside { commands, resources, bytes } = &mut self.set_aside;
        let handle = match *command {
            Command::Edit(handle, _) | Command::Destroy { handle, .. }
                if resources.contains(&handle) =>
            {
                handle
            }
            Command::Edit(handle, ref edit) if edit.changes_content() && is_shown(handle) => handle,
            _ if source_of_read(command).is_some_and(|source| resources.contains(&source)) => {
                return Err(MustResume);
            }
            _ => return Ok(false),
        };
        let total = *bytes + weight(command).1;
        let has_room = total <= self.max_bytes
            && heap::check_room().is_ok()
            && commands.try_reserve(1).is_ok()
            && resources.try_reserve(1).is_ok();
        if !has_room {
            return Err(MustResume);
        }
        *bytes = total;
        resources.insert(handle);
        let command = self.pop_command();
        self.set_aside.commands.extend(command);
        Ok(true)
    }

    /// Puts what was set aside back at the front.
    pub fn resume(&mut self) -> Result<()> {
        self.reserve(self.set_aside.commands.len())?;
        while let Some(command) = self.set_aside.commands.pop() {
            self.count_item_in(&command);
            self.items.push_front(Item::Command(command));
        }
        self.set_aside.resources.clear();
        self.set_aside.bytes = 0;
        Ok(())
    }

    /// The next item, if it is a frame and no command must come before it.
    pub fn pop_frame(&mut self) -> Option<Frame> {
        if !self.urgent.is_empty() || !self.set_aside.commands.is_empty() {
            return None;
        }
        let Item::Frame(frame) = self.items.pop_front_if(|item| matches!(item, Item::Frame(_)))?
        else {
            return None;
        };
        self.frames -= 1;
        if self.peak.has_passed(std::mem::take(&mut self.longest) * size_of::<Item>()) {
            self.items.shrink_to_fit();
            self.subjects.shrink_to_fit();
            self.urgent = VecDeque::new();
            self.set_aside = SetAside::default();
        }
        Some(frame)
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.max_frames, self.max_bytes);
    }
}

pub struct MustResume;
