//! Statuses, which are also the stable diagnostic codes.

/// What a call returns: `KAKAN_OK`, or a code whose details `kakan_error_message` gives. Those under 16
/// are routine. All others are errors, and a later version may give ones that this header lacks.
pub type Status = u32;

/// Success.
pub const OK: Status = 0;
/// The queue is full, or a resource is not ready. Nothing was done; try again after a frame.
pub const BUSY: Status = 1;
/// There is nothing to give or to do, such as no frame to render or no event to poll.
pub const EMPTY: Status = 2;
/// The frame loop has been stopped, and the thread should leave it.
pub const STOPPED: Status = 3;
/// A pointer that must be given is null.
pub const ERROR_NULL_POINTER: Status = 16;
/// A handle that must be given is zero.
pub const ERROR_NULL_HANDLE: Status = 17;
/// The handle's object was destroyed, or never existed.
pub const ERROR_STALE_HANDLE: Status = 18;
/// The handle belongs to another context.
pub const ERROR_FOREIGN_HANDLE: Status = 19;
/// The handle names a kind of object that does not fit here.
pub const ERROR_WRONG_KIND: Status = 20;
/// A `struct_size` or stride is impossible, or the struct ends in fields that this version does
/// not know.
pub const ERROR_STRUCT_SIZE: Status = 21;
/// An enum, flag or boolean has a value that this version does not know.
pub const ERROR_UNKNOWN_ENUM: Status = 22;
/// A number or a combination of fields makes no sense.
pub const ERROR_INVALID_VALUE: Status = 23;
/// A string is not UTF-8.
pub const ERROR_INVALID_TEXT: Status = 24;
/// A position, index or size reaches outside its object.
pub const ERROR_OUT_OF_RANGE: Status = 25;
/// A stated limit of kakan or of the device was passed.
pub const ERROR_LIMIT: Status = 26;
/// The recorder has no target yet.
pub const ERROR_NO_TARGET: Status = 27;
/// There is no saved state to pop.
pub const ERROR_POP_WITHOUT_PUSH: Status = 28;
/// Targets sample each other's textures, so no order satisfies them.
pub const ERROR_TARGET_CYCLE: Status = 29;
/// A target's textures cannot be drawn into, or differ in size.
pub const ERROR_ATTACHMENT: Status = 30;
/// A shader does not compile or link.
pub const ERROR_SHADER: Status = 31;
/// The shader reads a vertex attribute that the mesh lacks.
pub const ERROR_MISSING_ATTRIBUTE: Status = 32;
/// The shader reads a sampler that the state gives no texture.
pub const ERROR_MISSING_TEXTURE: Status = 33;
/// The state gives a uniform another type than the shader declares.
pub const ERROR_UNIFORM_TYPE: Status = 34;
/// A resource in use could not be created.
pub const ERROR_RESOURCE_FAILED: Status = 35;
/// A file cannot be read or written.
pub const ERROR_FILE: Status = 36;
/// The data is not a whole Tiled map.
pub const ERROR_MAP_BROKEN: Status = 37;
/// The Tiled map is not orthogonal, as a tile map needs, or has an orientation that kakan does not know.
pub const ERROR_MAP_ORIENTATION: Status = 38;
/// The Tiled map has no such tile layer.
pub const ERROR_MAP_LAYER: Status = 39;
/// No driver or device for the backend was found.
pub const ERROR_BACKEND_UNAVAILABLE: Status = 40;
/// The device, or this build of kakan, lacks the feature.
pub const ERROR_UNSUPPORTED: Status = 41;
/// The CPU or the GPU is out of memory.
pub const ERROR_OUT_OF_MEMORY: Status = 42;
/// The window cannot be drawn to.
pub const ERROR_WINDOW: Status = 43;
/// The GPU was reset or removed, and kakan could not go on by itself: see docs/development.md.
pub const ERROR_DEVICE_LOST: Status = 44;
/// The driver failed, or its validation reported a fault.
pub const ERROR_DRIVER: Status = 45;
/// A fault inside kakan. The context has failed, and can only be saved and destroyed.
pub const ERROR_PANIC: Status = 46;
/// The host's GL context is not current on this thread, or another thread has the timeline, and
/// nothing was done; or, in a warning of the debug checks, a call came from a thread that it is not
/// meant for.
pub const ERROR_WRONG_THREAD: Status = 47;
/// The file is not a whole snapshot or capture.
pub const ERROR_SNAPSHOT_BROKEN: Status = 48;
/// The snapshot or capture was written by a newer kakan, in a format that this one does not know.
pub const ERROR_SNAPSHOT_VERSION: Status = 49;
/// The call needs a context that was created with `KAKAN_CONTEXT_RETAIN`.
pub const ERROR_NOT_RETAINED: Status = 50;
/// A library is half written, cannot be loaded, or lacks a function.
pub const ERROR_MODULE: Status = 51;
/// The debug checks found resources that the host had not destroyed when it destroyed their context.
pub const ERROR_LEAK: Status = 52;
/// The data is not a whole picture file.
pub const ERROR_IMAGE_BROKEN: Status = 53;
/// The data is not a whole glTF file.
pub const ERROR_MODEL_BROKEN: Status = 54;
/// The data is not a whole TrueType or OpenType font.
pub const ERROR_FONT_BROKEN: Status = 55;
/// The time is before the present tick of the timeline's layer.
pub const ERROR_IN_THE_PAST: Status = 60;
/// In this layer of the timeline, the object was killed or never spawned.
pub const ERROR_OBJECT_DEAD: Status = 61;
/// Objects of a timeline wake or spawn one another without end in one tick.
pub const ERROR_ENDLESS_WAKE: Status = 62;
/// The call cannot be made from the timeline's own callback.
pub const ERROR_REENTERED: Status = 63;
/// The timeline has no callback: none was set, or its module was unloaded.
pub const ERROR_NO_CALLBACK: Status = 64;
