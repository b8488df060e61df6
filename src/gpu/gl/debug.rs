//! The debug checks on GL: the driver's messages, and labels for tools such as RenderDoc.
//!
//! Messages are fetched from the context's log, which needs no callback. The host's own context
//! keeps its messages, and gives kakan only its error flags.

use std::ptr::null_mut;

use glow::HasContext;

use super::{Gl, features::Functions};
use crate::{error::error, frame::Pass, resources::Object};

/// The label length that every driver must accept, without the terminating zero.
const MAX_LABEL: usize = 255;

/// Turns the driver's log on, except for mere hints and for compiler errors, which kakan reports by itself.
pub fn enable_messages(gl: &Functions) {
    const ANY: u32 = glow::DONT_CARE;
    if gl.get_message.is_some() {
        // SAFETY: the context is current, and has the extension.
        unsafe {
            gl.enable(glow::DEBUG_OUTPUT);
            gl.debug_message_control(ANY, ANY, glow::DEBUG_SEVERITY_NOTIFICATION, &[], false);
            gl.debug_message_control(ANY, glow::DEBUG_TYPE_PERFORMANCE, ANY, &[], false);
            gl.debug_message_control(ANY, glow::DEBUG_TYPE_OTHER, ANY, &[], false);
            gl.debug_message_control(glow::DEBUG_SOURCE_SHADER_COMPILER, ANY, ANY, &[], false);
        }
    }
    // The messages that are in the log already come from probing what the context can do.
    while next_message(gl).is_some() {}
}

fn next_message(gl: &Functions) -> Option<String> {
    let get = gl.get_message?;
    let mut text = [0; 4096];
    let mut length = 0;
    let none = null_mut();
    // SAFETY: the context is current, and the buffer has that size.
    let count = unsafe { get(1, 4096, none, none, none, none, &mut length, text.as_mut_ptr()) };
    (count == 1).then(|| String::from_utf8_lossy(&text[..length as usize]).into())
}

impl Gl {
    fn has_labels(&self) -> bool {
        self.capabilities.validation && self.gl.get_message.is_some()
    }

    /// Call this before work whose own errors count. An error that an earlier call left is only reported.
    pub(super) fn report_earlier_error(&mut self) {
        if let Err(error) = self.gl.take_error() {
            self.report(error);
        }
    }

    pub(super) fn report_messages(&mut self) {
        let mut has_reported = false;
        while self.own.is_some()
            && let Some(text) = next_message(&self.gl)
        {
            self.report(error!(Driver, "GL: {}", text.trim_end_matches(['\0', '\n'])));
            has_reported = true;
        }
        if let Err(error) = self.gl.take_error()
            && !has_reported
        {
            self.report(error);
        }
    }

    pub(super) fn label_object(&self, object: Object, label: &str) {
        let named = match object {
            Object::Buffer(id) => self.buffers[id.0].raw.map(|raw| (glow::BUFFER, raw.0)),
            Object::Texture(id) => self.textures[id.0].raw.map(|raw| (glow::TEXTURE, raw.0)),
            Object::Program(id) => self.programs[id.0].raw().map(|raw| (glow::PROGRAM, raw.0)),
            Object::Pipeline(_) | Object::Surface(_) | Object::Read(_) => None,
        };
        if let Some((kind, name)) = named
            && self.has_labels()
            && !label.is_empty()
        {
            let label = &label[..label.floor_char_boundary(MAX_LABEL)];
            // SAFETY: the context is current, and has the extension and the object.
            unsafe { self.gl.object_label(kind, name.get(), Some(label)) };
        }
    }

    /// Runs `work` in a group of commands that is named after the pass.
    pub(super) fn in_debug_group<R>(
        &mut self,
        pass: &Pass,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        if !self.has_labels() {
            return work(self);
        }
        let name = pass.name().to_string_lossy();
        // SAFETY: the context is current, and has the extension.
        unsafe { self.gl.push_debug_group(glow::DEBUG_SOURCE_THIRD_PARTY, 0, name) };
        let result = work(self);
        // SAFETY: the group was pushed.
        unsafe { self.gl.pop_debug_group() };
        result
    }
}
