//! Models and their figures, from any thread.

use std::sync::Arc;

use crate::{
    context::{
        Context,
        built_in::repeating,
        host::{HostState, catalog::Body},
        snapshot::Description,
    },
    error::Result,
    features::models::Model,
    frame::{Recorder, TextureUse, Value},
    handle::{Handle, Kind},
    resources::{Names, Wrap, files::Pictures},
};

impl HostState {
    /// Gives each figure its model's texture, unless its state has one.
    pub fn dress_figures(&self, recorder: &mut Recorder, names: &Names) -> Result<()> {
        recorder.expand(Kind::Figure, |recorder, job| {
            let texture =
                self.catalog.model_of(job.visual).map_or(Handle::NULL, |model| model.texture);
            // Looking a null handle up would allocate its error, for each figure in each frame.
            if !texture.is_null()
                && !recorder.is_bound(names.texture())
                && let Ok(entry) = self.catalog.pool.get(texture)
            {
                let mut value = repeating(texture);
                // ES 2.0 could not repeat it.
                if let (Body::Texture(shape), Value::Texture(TextureUse { sampling, .. })) =
                    (&entry.body, &mut value)
                    && !shape.is_power_of_two()
                {
                    sampling.wrap = [Wrap::Clamp; 2];
                }
                recorder.bind(names.texture(), Some(value))?;
            }
            recorder.add_job(job)
        })
    }
}

impl Context {
    pub fn create_model(
        &self,
        label: &str,
        model: Model,
        picture: Option<Pictures>,
    ) -> Result<Handle> {
        let mut host = self.host_with_room(
            model.bytes() + picture.as_ref().map_or(0, |picture| picture.pixels.len()),
        )?;
        let texture = picture.map(|picture| {
            host.create_piece(Handle::NULL, label.into(), Description::Plain(picture.into()))
        });
        let texture = texture.transpose()?.unwrap_or_default();
        let created = host.create_piece(
            Handle::NULL,
            label.into(),
            Description::Model(Arc::new(Model { texture, ..model })),
        );
        match created {
            Ok(handle) => _ = host.catalog.pool.get_mut(texture).map(|entry| entry.owner = handle),
            Err(_) => _ = host.destroy(texture),
        }
        self.changed.notify_all();
        created
    }

    /// A model, or that of a figure.
    pub fn model(&self, handle: Handle) -> Result<Arc<Model>> {
        self.host()?.catalog.model_of(handle).cloned()
    }
}
