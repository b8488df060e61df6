//! What a context tells its host.

use serde::{Deserialize, Serialize};

use crate::{
    abi,
    error::{Error, Notice, Result},
    handle::Handle,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Event {
    pub kind: u32,
    pub visual: Handle,
    /// A column and a row, as is `shift`.
    pub cell: [i64; 2],
    pub shift: [i64; 2],
    /// For a shift of the origin: a quaternion, and the offset that follows it.
    #[serde(default)]
    pub rotation: [f32; 4],
    #[serde(default)]
    pub offset: [f64; 3],
    pub number: u64,
    pub status: abi::Status,
    pub message: String,
}

impl Event {
    pub fn new(kind: u32, visual: Handle, message: String) -> Self {
        Self { kind, visual, message, ..Self::default() }
    }

    pub fn failure(kind: u32, visual: Handle, error: &Error) -> Self {
        Self { status: error.code() as u32, ..Self::new(kind, visual, error.to_string()) }
    }

    /// The event that says that a resource is ready, or has failed.
    pub fn of_outcome(visual: Handle, outcome: &Result<()>) -> Self {
        match outcome {
            Ok(()) => Self::new(abi::EVENT_READY, visual, String::new()),
            Err(error) => Self::failure(abi::EVENT_FAILED, visual, error),
        }
    }
}

impl From<Notice> for Event {
    fn from(notice: Notice) -> Self {
        match notice {
            Notice::Info(message) => Self::new(abi::EVENT_INFO, Handle::NULL, message),
            Notice::Warning(error) => Self::failure(abi::EVENT_WARNING, Handle::NULL, &error),
        }
    }
}
