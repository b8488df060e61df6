//! The kinds of handle. The core tests only their traits, and so needs to know no feature.

use std::fmt;

macro_rules! kinds {
    ($($kind:ident = $number:literal, $name:literal $(, $trait:ident)*;)*) => {
        /// Snapshots hold these numbers, so they never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($kind = $number,)*
        }

        const KINDS: &[(Kind, &str, u8)] = &[$((Kind::$kind, $name, 0 $(| Kind::$trait)*),)*];
    };
}

kinds! {
    Context = 1, "context";
    Surface = 2, "surface", RESOURCE;
    Texture = 3, "texture", RESOURCE;
    Shader = 4, "shader", RESOURCE, FROM_FILE;
    Mesh = 5, "mesh", RESOURCE, DRAWN;
    Tilemap = 6, "tile map", RESOURCE, DRAWN, FROM_FILE;
    Uniform = 7, "uniform";
    Recorder = 8, "recorder";
    Target = 9, "target";
    Job = 10, "job";
    Module = 11, "module";
    Instances = 12, "set of instances", RESOURCE, DRAWN;
    Readback = 13, "read-back", RESOURCE;
    Transient = 14, "transient mesh";
    World = 15, "world", RESOURCE, DRAWN, GROUP;
    Task = 16, "task", RESOURCE, PREPARED;
    Model = 17, "model", RESOURCE, DRAWN, FROM_FILE;
    Figure = 18, "figure", RESOURCE, DRAWN, PREPARED;
    Voxels = 19, "set of voxels", RESOURCE, DRAWN, GROUP;
    Chunk = 20, "chunk of voxels", DRAWN, PREPARED;
    Timeline = 21, "timeline";
    Level = 22, "level", RESOURCE, DRAWN, GROUP, FROM_FILE;
    Font = 23, "font", RESOURCE, DRAWN, GROUP, FROM_FILE;
    Buffer = 24, "buffer", RESOURCE;
    Query = 25, "query", RESOURCE;
}

/// The kinds that have all of `traits`, at the start of the array, and their number.
const fn with_traits(traits: u8) -> ([Kind; KINDS.len()], usize) {
    let mut found = [Kind::Context; KINDS.len()];
    let mut count = 0;
    let mut at = 0;
    while at < KINDS.len() {
        if KINDS[at].2 & traits == traits {
            found[count] = KINDS[at].0;
            count += 1;
        }
        at += 1;
    }
    (found, count)
}

impl Kind {
    pub fn can_load_in_background(self) -> bool {
        matches!(self, Self::Texture | Self::Model)
    }

    /// A resource of a context, whose handle the host gets.
    pub const RESOURCE: u8 = 1;
    /// A job can draw this kind.
    pub const DRAWN: u8 = 2;
    /// At submit, a job of this kind is replaced by jobs of its pieces.
    pub const GROUP: u8 = 4;
    /// This kind has prepare work. Skipping its job leaves out that work, and not the draw.
    pub const PREPARED: u8 = 8;
    /// This kind may be loaded from a file. Only its label then keeps the path.
    pub const FROM_FILE: u8 = 16;

    pub const RESOURCES: &[Self] = {
        const FOUND: ([Kind; KINDS.len()], usize) = with_traits(Kind::RESOURCE);
        FOUND.0.split_at(FOUND.1).0
    };
    /// The kinds that the host's jobs can draw.
    pub const VISUALS: &[Self] = {
        const FOUND: ([Kind; KINDS.len()], usize) = with_traits(Kind::RESOURCE | Kind::DRAWN);
        FOUND.0.split_at(FOUND.1).0
    };

    #[inline]
    pub fn from_number(number: u64) -> Option<Self> {
        KINDS.get((number as usize).wrapping_sub(1)).map(|row| row.0)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|row| row.0)
    }

    /// Whether the kind has any of these traits.
    #[inline]
    pub fn is(self, traits: u8) -> bool {
        KINDS[self as usize - 1].2 & traits != 0
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(KINDS[*self as usize - 1].1)
    }
}
