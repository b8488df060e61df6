//! The one ordered queue from the host's threads to the render thread.

use std::collections::VecDeque;

use crate::{
    frame::Frame,
    handle::Handle,
    os::window::Window,
    snapshot::{self, Command, Description, Edit, Resource},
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

enum Item {
    Command(Command),
    Frame(Frame),
}

/// The bounds are for callers to wait on: the queue itself refuses and drops nothing.
pub struct Queue {
    items: VecDeque<Item>,
    frames: usize,
    /// How many of the first items are edits that tasks made for the frame that is held.
    pub urgent: usize,
    bytes: [usize; 2],
    max_frames: usize,
    max_bytes: usize,
}

impl Queue {
    pub fn new(max_frames: usize, max_bytes: usize) -> Self {
        Self { items: VecDeque::new(), frames: 0, urgent: 0, bytes: [0; 2], max_frames, max_bytes }
    }

    pub fn len(&self) -> usize {
        self.items.len()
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

    /// How many commands it takes to start each read-back that is ahead of the next frame.
    pub fn commands_to_last_read(&self) -> usize {
        let commands = self.items.iter().take_while(|item| matches!(item, Item::Command(_)));
        let is_read = |item: &Item| {
            matches!(
                item,
                Item::Command(Command::Create(Resource {
                    description: Description::Reading { .. },
                    ..
                }))
            )
        };
        commands.enumerate().filter(|(_, item)| is_read(item)).last().map_or(0, |(at, _)| at + 1)
    }

    pub fn push(&mut self, command: Command) {
        let (account, bytes) = weight(&command);
        self.bytes[account] += bytes;
        self.items.push_back(Item::Command(command));
    }

    /// Puts it first, unless that would pass another command for the same resource.
    pub fn push_urgent(&mut self, handle: Handle, edit: Edit) {
        let concerns_it = |item: &Item| match item {
            Item::Command(
                Command::Create(Resource { handle: other, .. }) | Command::Edit(other, _),
            ) => *other == handle,
            _ => false,
        };
        let may_pass = !self.items.iter().skip(self.urgent).any(concerns_it);
        self.push(Command::Edit(handle, edit));
        if may_pass && let Some(item) = self.items.pop_back() {
            self.items.insert(self.urgent, item);
            self.urgent += 1;
        }
    }

    /// Undoes [`Queue::pop_command`].
    pub fn put_back(&mut self, command: Command) {
        let (account, bytes) = weight(&command);
        self.bytes[account] += bytes;
        self.items.push_front(Item::Command(command));
        self.urgent += 1;
    }

    pub fn save(&self) -> impl Iterator<Item = snapshot::Item> {
        self.items.iter().map(|item| match item {
            Item::Command(command) => snapshot::Item::Command(command.clone()),
            Item::Frame(frame) => snapshot::Item::Frame(frame.into()),
        })
    }

    /// That of a surface which is waiting to be created.
    pub fn window(&self) -> Option<Window> {
        self.items.iter().find_map(|item| match item {
            Item::Command(Command::Create(resource)) => resource.description.window(),
            _ => None,
        })
    }

    pub fn push_frame(&mut self, frame: Frame) {
        self.frames += 1;
        self.items.push_back(Item::Frame(frame));
    }

    /// The next item, if it is a command.
    pub fn pop_command(&mut self) -> Option<Command> {
        match self.items.pop_front()? {
            Item::Command(command) => {
                let (account, bytes) = weight(&command);
                (self.bytes[account], self.urgent) =
                    (self.bytes[account] - bytes, self.urgent.saturating_sub(1));
                return Some(command);
            }
            frame => self.items.push_front(frame),
        }
        None
    }

    /// The next item, if it is a frame.
    pub fn pop_frame(&mut self) -> Option<Frame> {
        match self.items.pop_front()? {
            Item::Frame(frame) => {
                self.frames -= 1;
                return Some(frame);
            }
            command => self.items.push_front(command),
        }
        None
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.max_frames, self.max_bytes);
    }
}
