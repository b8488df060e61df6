//! What a job does, if that is more than drawing its visual.

use serde::{Deserialize, Serialize};

use super::{Recording, Run, TextureUse};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure},
    handle::Handle,
    resources::{Filter, Level, Sampling},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// A compute shader's job runs one group.
    #[default]
    Plain,
    /// A dispatch, or a draw of a mesh from buffers.
    Buffers(JobBuffers),
    /// The job's visual is the source, and its state's viewport the destination.
    Copy(CopiedPart),
}

/// The fields are those of `abi::JobDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobBuffers {
    pub vertices: Handle,
    pub indices: Handle,
    pub instances: Handle,
    pub arguments: Handle,
    pub argument_offset: u32,
    pub argument_count: u32,
    pub instance_count: u32,
    pub instance_value_count: u32,
    pub groups: [u32; 3],
}

/// The fields are those of `abi::CopyDesc`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedPart {
    pub level: Level,
    pub area: Rect,
    pub filter: Filter,
    pub is_depth: bool,
}

impl JobBuffers {
    pub fn check(&self) -> Result<()> {
        let limits = [
            ("argument_count", self.argument_count, abi::MAX_INDIRECT_DRAWS),
            ("instance_count", self.instance_count, i32::MAX as u32),
            ("instance_value_count", self.instance_value_count, abi::MAX_JOB_VALUES),
            ("groups_x", self.groups[0], abi::MAX_GROUPS),
            ("groups_y", self.groups[1], abi::MAX_GROUPS),
            ("groups_z", self.groups[2], abi::MAX_GROUPS),
        ];
        for (name, value, most) in limits {
            ensure!(value <= most, Limit, "{name} is {value}, over the limit of {most}");
        }
        let offset = self.argument_offset;
        ensure!(
            offset.is_multiple_of(4),
            InvalidValue,
            "argument_offset is {offset}, which is no multiple of 4"
        );
        Ok(())
    }

    pub fn handles(&self) -> impl Iterator<Item = Handle> + use<> {
        let all = [self.vertices, self.indices, self.instances, self.arguments];
        all.into_iter().filter_map(Handle::non_null)
    }
}

impl Recording {
    /// Whether the run's jobs only draw their visual.
    #[inline(always)]
    pub fn is_plain(&self, run: &Run) -> bool {
        run.extra == 0 || matches!(self.extra(run).operation, Operation::Plain)
    }

    /// The texture or surface that the run copies from.
    pub fn copied(&self, run: &Run) -> Option<Handle> {
        matches!(self.extra(run).operation, Operation::Copy(_)).then_some(run.visual)
    }

    pub fn copies_from(&self, source: Handle) -> bool {
        source.kind().is_some_and(|kind| self.may_have(kind))
            && self.runs.iter().any(|run| self.copied(run) == Some(source))
    }

    /// What the run reads beside that which its state gives it.
    pub(super) fn operands(&self, run: &Run) -> impl Iterator<Item = TextureUse> + use<> {
        let buffers = match &self.extra(run).operation {
            Operation::Buffers(buffers) => Some(buffers.handles()),
            Operation::Plain | Operation::Copy(_) => None,
        };
        let handles = buffers.into_iter().flatten().chain(self.copied(run));
        handles.map(|each| TextureUse::sampled(each, Sampling::plain(Filter::Nearest)))
    }
}
