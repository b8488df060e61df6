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

const FROM_HOST: usize = 0;
const FROM_LOADER: usize = 1;

/// The byte budget that a command counts against, and its size. Background loads have a budget of their
/// own, so that they never make the host wait.
fn cost(command: &Command) -> (usize, usize) {
    let is_loaded = matches!(command, Command::Edit(_, Edit::Image(_) | Edit::Failure(_)));
    let account = if is_loaded { FROM_LOADER } else { FROM_HOST };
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

impl Item {
    fn command(&self) -> Option<&Command> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }
}

/// Edits for the next frame that reached the front of the queue while the held frame may still have to be
/// drawn again. The commands behind them go on, since the logic thread may be waiting for one of those.
#[derive(Default)]
struct SetAside {
    commands: Vec<Command>,
    resources: FxHashSet<Handle>,
    bytes: usize,
}

/// The bounds are for callers to wait on: the queue itself refuses and drops nothing.
#[derive(Default)]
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
        Self { max_frames, max_bytes, ..Self::default() }
    }

    /// Does not count the commands that are set aside.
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
        self.bytes[FROM_HOST] == 0 || self.bytes[FROM_HOST].saturating_add(bytes) <= self.max_bytes
    }

    pub fn has_room_for_load(&self) -> bool {
        self.bytes[FROM_LOADER] < self.max_bytes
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
        let commands = self.urgent.iter().chain(self.items.iter().map_while(Item::command));
        let reads = commands.enumerate().filter(|(_, command)| source_of_read(command).is_some());
        reads.last().map_or(0, |(at, _)| at + 1)
    }

    fn count_in(&mut self, command: &Command) {
        let (account, bytes) = cost(command);
        self.bytes[account] += bytes;
        self.longest = self.longest.max(self.len() + self.set_aside.commands.len());
    }

    fn count_out(&mut self, command: &Command) {
        let (account, bytes) = cost(command);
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

    /// Puts the edit ahead of the queue, unless it would pass another command for the same resource.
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
        let destroy = |&(handle, last_frame): &_| Command::Destroy { handle, last_frame };
        first.chain(items).chain(self.late_destroys.iter().map(destroy).map(saved))
    }

    /// The window of a surface that is waiting to be created.
    pub fn window(&self) -> Option<Window> {
        let queued = self.items.iter().filter_map(Item::command);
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
        // Late destroys also wait for the commands that are set aside, which may edit the same resource.
        if self.items.is_empty() && self.set_aside.commands.is_empty() {
            let (handle, last_frame) = self.late_destroys.pop()?;
            return Some(Command::Destroy { handle, last_frame });
        }
        let item = self.items.pop_front_if(|item| matches!(item, Item::Command(_)));
        let Some(Item::Command(command)) = item else { return None };
        self.count_out(&command);
        if let Some(handle) = subject(&command)
            && let Entry::Occupied(mut count) = self.subjects.entry(handle)
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        Some(command)
    }

    /// Sets the next command aside if it would change a resource that `is_shown`, and says whether it did.
    /// The error says that all that is set aside must be carried out before that command can go on.
    pub fn set_next_aside(
        &mut self,
        is_shown: impl Fn(Handle) -> bool,
    ) -> Result<bool, MustResume> {
        let next = self.items.front().filter(|_| self.urgent.is_empty());
        let Some(Item::Command(command)) = next else { return Ok(false) };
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
        let total = *bytes + cost(command).1;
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
        let item = self.items.pop_front_if(|item| matches!(item, Item::Frame(_)));
        let Some(Item::Frame(frame)) = item else { return None };
        self.frames -= 1;
        if self.peak.should_free(std::mem::take(&mut self.longest) * size_of::<Item>()) {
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
