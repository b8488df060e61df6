//! The one ordered queue from the host's threads to the render thread.

use std::collections::VecDeque;

use crate::{
    frame::Frame,
    snapshot::{self, Command},
};

fn weight(command: &Command) -> usize {
    size_of::<Item>() + command.bytes()
}

enum Item {
    Command(Command),
    Frame(Frame),
}

/// The bounds are for callers to wait on: the queue itself refuses and drops nothing.
pub struct Queue {
    items: VecDeque<Item>,
    frames: usize,
    bytes: usize,
    max_frames: usize,
    max_bytes: usize,
}

impl Queue {
    pub fn new(max_frames: usize, max_bytes: usize) -> Self {
        Self { items: VecDeque::new(), frames: 0, bytes: 0, max_frames, max_bytes }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn has_room_for_frame(&self) -> bool {
        self.frames < self.max_frames
    }

    /// Data that is larger than the bound goes through alone.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.bytes == 0 || self.bytes.saturating_add(bytes) <= self.max_bytes
    }

    pub fn push(&mut self, command: Command) {
        self.bytes += weight(&command);
        self.items.push_back(Item::Command(command));
    }

    /// Undoes [`Queue::pop_command`].
    pub fn put_back(&mut self, command: Command) {
        self.bytes += weight(&command);
        self.items.push_front(Item::Command(command));
    }

    pub fn save(&self) -> impl Iterator<Item = snapshot::Item> {
        self.items.iter().map(|item| match item {
            Item::Command(command) => snapshot::Item::Command(command.clone()),
            Item::Frame(frame) => snapshot::Item::Frame(frame.into()),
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
                self.bytes -= weight(&command);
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
