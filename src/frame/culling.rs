//! Finds the jobs of a mesh that are in view.

use glam::{Affine3A, Mat4};

use super::{Frustum, Recording, Run, Settings, affine_of, frustum::WideFrustum};
use crate::{os::prefetch::prefetch_ahead, resources::CenteredBox, shader::ClipDepth};

/// A run of at least so many jobs is looked at in blocks. Copying a job costs little more than testing it, so
/// a block of which some samples are all in view is drawn whole.
const LONG_RUN: u32 = 4096;
const BLOCK: u32 = 1024;
const SAMPLE_STEP: usize = 61;

/// Why a batch's jobs were not tested against the view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NotCulled {
    Off,
    WarmUp,
    DepthClamp,
    Buffers,
    UnknownReach,
    NoBounds,
    Transient,
}

impl NotCulled {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Off => "culling is off",
            Self::WarmUp => "the target only warms up",
            Self::DepthClamp => "its depth is clamped",
            Self::Buffers => "it is a copy, or is drawn from buffers",
            Self::UnknownReach => "the shader may move vertices, and does not define KAKAN_REACH",
            Self::NoBounds => "the mesh is of lines or points, or has no a_position",
            Self::Transient => "a transient mesh has no bounds",
        }
    }
}

/// The frustum that was last asked for, which the next job mostly needs too.
pub struct FrustumCache {
    /// The projection times the view, if it is not each state's own.
    camera: Option<Mat4>,
    /// The indices of the view, the projection and the state's matrix, if it was asked for by those.
    indices: Option<[u32; 3]>,
    /// The matrix is all zeros until there is one.
    matrix: [f32; 16],
    frustum: Option<Frustum>,
    wide: Option<WideFrustum>,
}

impl FrustumCache {
    pub fn new(camera: Option<Mat4>) -> Self {
        Self { camera, indices: None, matrix: [0.0; 16], frustum: None, wide: None }
    }

    #[inline(always)]
    pub fn of_matrix(&mut self, clip_from_local: &Mat4, clip_depth: ClipDepth) -> Option<&Frustum> {
        if Mat4::from_cols_array(&self.matrix) != *clip_from_local {
            self.indices = None;
            self.wide = None;
            self.matrix = clip_from_local.to_cols_array();
            self.frustum = Frustum::with_depth(clip_from_local, clip_depth);
        }
        self.frustum.as_ref()
    }

    /// The last frustum.
    #[inline(always)]
    pub fn wide(&mut self) -> Option<&WideFrustum> {
        let frustum = self.frustum.as_ref()?;
        Some(self.wide.get_or_insert_with(|| WideFrustum::new(frustum)))
    }

    /// All calls of one cache must be about one recording.
    #[inline(always)]
    pub fn of_state(
        &mut self,
        recording: &Recording,
        settings: &Settings,
        matrix: u32,
        clip_depth: ClipDepth,
    ) -> Option<&Frustum> {
        let indices = Some([settings.view, settings.projection, matrix]);
        if self.indices != indices {
            let camera = self.camera.unwrap_or_else(|| recording.clip_from_world(settings));
            self.of_matrix(&(camera * recording.matrix(matrix)), clip_depth);
            self.indices = indices;
        }
        self.frustum.as_ref()
    }
}

/// The jobs of one run, for testing.
pub struct RunInView<'a> {
    pub frustum: &'a Frustum,
    pub recording: &'a Recording,
    pub run: &'a Run,
    pub bounds: CenteredBox,
    /// Whether the state's matrix goes into the instances, and so is not in the frustum.
    pub has_matrix: bool,
}

impl RunInView<'_> {
    #[inline(always)]
    pub fn is_visible(&self, job: u32) -> bool {
        let Self { recording, run, .. } = *self;
        let instance = &recording.instances[(run.first + job * run.size) as usize..];
        prefetch_ahead(instance.as_ptr());
        let mut bounds = self.bounds.transformed(&affine_of(instance));
        if self.has_matrix {
            let matrix = recording.matrix(run.state.matrix + job * run.matrix_step);
            bounds = bounds.grown(0.0).transformed(&Affine3A::from_mat4(matrix));
        }
        !self.frustum.excludes(bounds)
    }

    /// Calls `keep` with the first and the count of each stretch of jobs that may be in view.
    #[inline(never)]
    pub fn for_each_visible<E>(
        &self,
        mut keep: impl FnMut(u32, u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let count = self.run.count;
        let mut first = 0;
        for start in (0..count).step_by(BLOCK as usize) {
            let block = start..count.min(start + BLOCK);
            if count >= LONG_RUN
                && block.clone().step_by(SAMPLE_STEP).all(|job| self.is_visible(job))
            {
                continue;
            }
            for job in block.filter(|&job| !self.is_visible(job)) {
                if first < job {
                    keep(first, job - first)?;
                }
                first = job + 1;
            }
        }
        if first < count { keep(first, count - first) } else { Ok(()) }
    }
}
