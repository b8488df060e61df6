//! Brings what the GPU has counted and timed to where the host's threads see it.

use super::{
    RenderThread,
    renderer::{Renderer, device_of},
};
use crate::{
    context::{host::catalog::Body, snapshot::Counted},
    error::Result,
    gpu::Backend,
};

impl RenderThread {
    pub fn collect_measurements(&self, renderer: &mut Renderer, wait: bool) -> Result<()> {
        let Renderer { device, measurements, retained, overlay, .. } = renderer;
        let backend = &mut device_of(device)?.backend;
        while backend.take_measurements(wait, measurements)? {
            let frame = measurements.moment.frame;
            let mut host = self.shared.host()?;
            for &(query, samples) in &measurements.counts {
                let counted = Counted { frame, samples };
                if let Ok(entry) = host.catalog.pool.get_mut(query) {
                    entry.body = Body::Query(Some(counted));
                }
                if let Some(retained) = retained {
                    retained.set_counted(query, counted);
                }
            }
            if measurements.is_timed {
                let times = &mut host.device.target_times;
                times.moment = measurements.moment;
                times.all.clone_from(&measurements.times);
                overlay.target_times.clone_from(&measurements.times);
            }
        }
        Ok(())
    }
}
