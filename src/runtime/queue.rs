//! The one ordered queue from the host's threads to the render thread.

use std::{collections::VecDeque, sync::Arc};

use crate::{
    abi::Rect,
    frame::Frame,
    handle::Handle,
    resources::{Payload, SurfaceShape},
    tiles::Grid,
    visuals::tilemap::{Changes, Style},
};

pub enum Creation {
    Resource(Payload),
    Tilemap(Grid, Arc<Style>, (i32, i32)),
}

pub enum Edit {
    Texture(Rect, Vec<u8>),
    Surface(SurfaceShape),
    Tilemap(Changes),
}

pub enum Command {
    Create { handle: Handle, label: String, creation: Creation },
    Edit(Handle, Edit),
    Destroy { handle: Handle, last_frame: u64 },
}

impl Command {
    fn bytes(&self) -> usize {
        size_of::<Item>()
            + match self {
                Self::Create { creation: Creation::Resource(payload), .. } => payload.bytes(),
                Self::Create { creation: Creation::Tilemap(grid, ..), .. } => grid.bytes(),
                Self::Edit(_, Edit::Texture(_, pixels)) => pixels.len(),
                _ => 0,
            }
    }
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
        self.bytes += command.bytes();
        self.items.push_back(Item::Command(command));
    }

    pub fn push_frame(&mut self, frame: Frame) {
        self.frames += 1;
        self.items.push_back(Item::Frame(frame));
    }

    /// The next item, if it is a command.
    pub fn pop_command(&mut self) -> Option<Command> {
        match self.items.pop_front()? {
            Item::Command(command) => {
                self.bytes -= command.bytes();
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
