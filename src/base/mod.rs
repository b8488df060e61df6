//! What everything else is built on: the API's records, errors, handles, the OS, pixels and image files.

#[allow(dead_code, reason = "some constants are only for hosts")]
pub mod abi;
pub mod bytes;
pub mod error;
pub mod event;
pub mod fallible;
pub mod free_ranges;
pub mod handle;
#[cfg(feature = "images")]
pub mod image;
pub mod kind;
pub mod os;
pub mod peak;
pub mod pixels;
pub mod png_writer;
pub mod rays;
pub mod text_file;
pub mod turn;
