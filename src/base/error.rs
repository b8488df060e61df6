//! Diagnostics: a stable code, and a message that names the field, the value and the resource.

use std::{ffi::CStr, fmt::Display, sync::Arc};

use crate::abi;

macro_rules! codes {
    ($($variant:ident = $constant:ident,)*) => {
        /// Every status but success. `abi::status` says what each means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum Code {
            $($variant = abi::$constant,)*
        }

        impl Code {
            pub fn from_status(status: abi::Status) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|code| *code as u32 == status)
            }
        }

        /// The name that the header gives to `status`.
        pub fn status_name(status: abi::Status) -> &'static CStr {
            let name = match status {
                abi::OK => "KAKAN_OK\0",
                $(abi::$constant => concat!("KAKAN_", stringify!($constant), "\0"),)*
                _ => "unknown status\0",
            };
            CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
        }
    };
}

codes! {
    Busy = BUSY,
    Empty = EMPTY,
    Stopped = STOPPED,
    NullPointer = ERROR_NULL_POINTER,
    NullHandle = ERROR_NULL_HANDLE,
    StaleHandle = ERROR_STALE_HANDLE,
    ForeignHandle = ERROR_FOREIGN_HANDLE,
    WrongKind = ERROR_WRONG_KIND,
    StructSize = ERROR_STRUCT_SIZE,
    UnknownEnum = ERROR_UNKNOWN_ENUM,
    InvalidValue = ERROR_INVALID_VALUE,
    InvalidText = ERROR_INVALID_TEXT,
    OutOfRange = ERROR_OUT_OF_RANGE,
    Limit = ERROR_LIMIT,
    NoTarget = ERROR_NO_TARGET,
    PopWithoutPush = ERROR_POP_WITHOUT_PUSH,
    TargetCycle = ERROR_TARGET_CYCLE,
    Attachment = ERROR_ATTACHMENT,
    Shader = ERROR_SHADER,
    MissingAttribute = ERROR_MISSING_ATTRIBUTE,
    MissingTexture = ERROR_MISSING_TEXTURE,
    UniformType = ERROR_UNIFORM_TYPE,
    ResourceFailed = ERROR_RESOURCE_FAILED,
    File = ERROR_FILE,
    MapBroken = ERROR_MAP_BROKEN,
    MapOrientation = ERROR_MAP_ORIENTATION,
    MapLayer = ERROR_MAP_LAYER,
    BackendUnavailable = ERROR_BACKEND_UNAVAILABLE,
    Unsupported = ERROR_UNSUPPORTED,
    OutOfMemory = ERROR_OUT_OF_MEMORY,
    Window = ERROR_WINDOW,
    DeviceLost = ERROR_DEVICE_LOST,
    Driver = ERROR_DRIVER,
    Panic = ERROR_PANIC,
    WrongThread = ERROR_WRONG_THREAD,
    SnapshotBroken = ERROR_SNAPSHOT_BROKEN,
    SnapshotVersion = ERROR_SNAPSHOT_VERSION,
    NotRetained = ERROR_NOT_RETAINED,
    Module = ERROR_MODULE,
    Leak = ERROR_LEAK,
    ImageBroken = ERROR_IMAGE_BROKEN,
    ModelBroken = ERROR_MODEL_BROKEN,
    FontBroken = ERROR_FONT_BROKEN,
    InThePast = ERROR_IN_THE_PAST,
    ObjectDead = ERROR_OBJECT_DEAD,
    EndlessWake = ERROR_ENDLESS_WAKE,
    Reentered = ERROR_REENTERED,
    NoCallback = ERROR_NO_CALLBACK,
    Interrupted = INTERRUPTED,
}

/// Boxed, so that a `Result<()>` on the recording path fits in a register.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Box<(Code, String)>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new((code, message.into())))
    }

    pub fn code(&self) -> Code {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Says what the error happened to: "`subject`: message".
    #[cold]
    pub fn about(self, subject: impl Display) -> Self {
        Self::new(self.code(), format!("{subject}: {}", self.message()))
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(error: std::collections::TryReserveError) -> Self {
        Self::new(Code::OutOfMemory, error.to_string())
    }
}

/// `error!(Limit, "…")` makes an [`Error`] from a [`Code`] and a format string.
macro_rules! error {
    ($code:ident, $($format:tt)+) => {
        $crate::error::Error::new($crate::error::Code::$code, format!($($format)+))
    };
}

/// `ensure!(condition, Limit, "…")` returns that error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if $condition {
        } else {
            return Err($crate::error::error!($($error)+));
        }
    };
}

/// Declares an enum that mirrors a group of `abi` constants, with a checked conversion. A snapshot
/// holds it as the constant.
macro_rules! abi_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $constant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$each])* $variant = $crate::abi::$constant as u8,)*
        }

        impl $name {
            #[inline]
            pub fn from_abi(value: u32, field: &str) -> $crate::error::Result<Self> {
                match value {
                    $($crate::abi::$constant => Ok(Self::$variant),)*
                    _ => Err($crate::error::unknown_enum(
                        value,
                        field,
                        &[$(concat!("KAKAN_", stringify!($constant))),*],
                    )),
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_u8(*self as u8)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                Self::from_abi(u32::deserialize(from)?, "a value").map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use {abi_enum, ensure, error};

#[cold]
pub fn unknown_enum(value: u32, field: &str, known: &[&str]) -> Error {
    error!(UnknownEnum, "{field} is {value}, which is none of {}", known.join(", "))
}

/// Refuses the bits of `value` that are not in `known`.
#[inline]
pub fn known_flags(value: u32, known: u32, field: &str) -> Result<u32> {
    let unknown = value & !known;
    ensure!(unknown == 0, UnknownEnum, "{field} has the unknown bits {unknown:#x}");
    Ok(value)
}

pub fn known_bool(value: u32, field: &str) -> Result<bool> {
    ensure!(value <= 1, UnknownEnum, "{field} is {value}, but a boolean is 0 or 1");
    Ok(value == 1)
}

/// A message from a backend that is not the result of any call.
pub enum Notice {
    Info(String),
    Warning(Error),
}

/// Takes notices from any thread, the driver's own included.
pub type Log = Arc<dyn Fn(Notice) + Send + Sync>;

/// Runs a file decoder, and turns a panic into an error, so that only this one load fails.
pub fn catch_decoder_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(Panic, "a fault inside kakan while it was decoded")))
}
