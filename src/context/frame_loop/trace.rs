//! A file of the frames' times, in the JSON of Chrome's traces, which Perfetto opens. It may lack
//! its last bracket, so one that a crash cut short opens too.
//!
//! While an older file is at the trace's path, the trace is written beside it under a name that a user
//! can find after a crash, and is renamed when it ends.

use std::{
    fmt::Arguments,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::{FrameLoop, Pacer, workers::Span};
use crate::{
    abi::{self, Timing},
    context::host::TargetTimes,
    error::Result,
    frame::{Moment, label_text},
    os::{clock::to_nanoseconds, file},
};

/// The trace's thread ids. Those of the workers follow `RENDER`.
const TARGETS: usize = 0;
const LOGIC: usize = 1;
const GPU: usize = 2;
const RENDER: usize = 3;

/// Added to the name of a trace that will replace another file.
const PARTIAL: &str = "kakan-partial";
/// Enough for the events of most frames, so that the file grows by whole events.
const BUFFER_BYTES: usize = 1 << 18;

pub struct Trace {
    /// The file that is being written, which may be a partial one.
    path: PathBuf,
    /// The open file, or the first error, which [`Trace::finish`] reports.
    file: io::Result<BufWriter<File>>,
    /// Of the last times of targets that it was given.
    last_targets: Moment,
}

/// Gives the file to write a trace for `path` into, and that file's own path.
fn create(path: &Path) -> io::Result<(File, PathBuf)> {
    match file::replaceable(path)? {
        Some(old) if old.exists() => {
            let partial = old.with_added_extension(PARTIAL);
            Ok((file::create_replacement(&partial, &old)?, partial))
        }
        _ => Ok((File::create(path)?, path.into())),
    }
}

impl Trace {
    fn new(path: PathBuf) -> Result<Self> {
        let (file, path) = create(&path).map_err(|cause| file::write_failure(&path, cause))?;
        let mut trace = Self {
            path,
            file: Ok(BufWriter::with_capacity(BUFFER_BYTES, file)),
            last_targets: Moment::default(),
        };
        trace.write(format_args!(
            r#"[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"kakan"}}}}"#
        ));
        for (thread, name) in
            [(TARGETS, "GPU by target"), (LOGIC, "logic"), (GPU, "GPU"), (RENDER, "render")]
        {
            trace.event(format_args!(
                r#""ph":"M","tid":{thread},"name":"thread_name","args":{{"name":"{name}"}}"#
            ));
        }
        trace.flush();
        let destination = trace.destination();
        let file = trace.file.map_err(|cause| file::write_failure(&destination, cause))?;
        Ok(Self { file: Ok(file), ..trace })
    }

    fn is_partial(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == PARTIAL)
    }

    /// Where the trace is once it has ended.
    fn destination(&self) -> PathBuf {
        if self.is_partial() { self.path.with_extension("") } else { self.path.clone() }
    }

    /// Gives what [`Trace::resume`] needs, in the next build.
    pub fn hand_over(&mut self) -> PathBuf {
        self.flush();
        self.path.clone()
    }

    /// Reopens the previous build's file. A partial file is gone if writing it has failed, and
    /// [`Trace::finish`] then reports that.
    pub fn resume(path: PathBuf) -> Self {
        let file = File::options().append(true).open(&path);
        Self {
            path,
            file: file.map(|file| BufWriter::with_capacity(BUFFER_BYTES, file)),
            last_targets: Moment::default(),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(format_args!("\n]\n"));
        self.flush();
        let destination = self.destination();
        if self.is_partial() {
            self.attempt(|file| file.get_ref().sync_all());
        }
        let failure = |cause| file::write_failure(&destination, cause);
        drop(self.file.map_err(failure)?);
        if self.path != destination {
            fs::rename(&self.path, &destination).map_err(failure)?;
        }
        Ok(())
    }

    /// After a failure nothing more is written, and a partial file is deleted.
    fn attempt(&mut self, work: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Ok(file) = &mut self.file
            && let Err(cause) = work(file)
        {
            self.file = Err(cause);
            if self.is_partial() {
                _ = fs::remove_file(&self.path);
            }
        }
    }

    fn write(&mut self, text: Arguments<'_>) {
        self.attempt(|file| file.write_fmt(text));
    }

    fn flush(&mut self) {
        self.attempt(BufWriter::flush);
    }

    fn event(&mut self, fields: Arguments<'_>) {
        self.write(format_args!(",\n{{\"pid\":1,{fields}}}"));
    }

    fn slice(&mut self, thread: usize, name: &str, [start, end]: [u64; 2], args: Arguments<'_>) {
        if 0 < start && start < end {
            let name = serde_json::Value::from(name);
            let time = start as f64 / 1e3;
            let length = (end - start) as f64 / 1e3;
            self.event(format_args!(
                r#""ph":"X","tid":{thread},"name":{name},"ts":{time},"dur":{length},"args":{{{args}}}"#
            ));
        }
    }

    pub fn prepared(&mut self, span: &Span, label: &str) {
        let name = if label.is_empty() { &span.visual.to_string() } else { label };
        self.slice(RENDER + span.thread, name, span.times.map(to_nanoseconds), format_args!(""));
    }

    pub fn deferred_group(&mut self, times: [f64; 2], ticket: u64) {
        let times = times.map(to_nanoseconds);
        self.slice(RENDER, "deferred", times, format_args!(r#""ticket":"{ticket}""#));
    }

    /// Lays the times of a frame's labels end to end from when its commands began, unless they are written already.
    fn targets(&mut self, TargetTimes { moment, all: times }: &TargetTimes) {
        if std::mem::replace(&mut self.last_targets, *moment) == *moment {
            return;
        }
        let mut time = to_nanoseconds(moment.time);
        for (label, duration) in times {
            self.slice(TARGETS, &label_text(label), [time, time + duration], format_args!(""));
            time += duration;
        }
    }

    /// `targets` are the latest that have come back, which may be of an earlier frame.
    pub fn frame(&mut self, timing: &Timing, targets: &TargetTimes) {
        self.targets(targets);
        let Timing { kind, number, missed, skipped_jobs, quality, scale, shown_time, .. } = *timing;
        let start = timing.execute_start_time;
        let end = timing.execute_end_time;
        let name = match kind {
            abi::SHOWN_REPLAY => "replay",
            abi::SHOWN_BLUE_SCREEN => "blue screen",
            _ => "execute",
        };
        let logic =
            if kind == abi::SHOWN_FRAME { [timing.wake_time, timing.arrival_time] } else { [0; 2] };
        for (thread, name, times) in [
            (LOGIC, "logic", logic),
            (RENDER, "prepare", [timing.arrival_time, timing.prepare_end_time]),
            (RENDER, name, [start, end]),
            (RENDER, "wait for the frame", [end, shown_time]),
            (GPU, "draw", [start, start + timing.gpu_duration]),
        ] {
            self.slice(thread, name, times, format_args!(r#""frame":{number}"#));
        }
        let time = shown_time as f64 / 1e3;
        self.event(format_args!(
            r#""ph":"C","name":"frame","ts":{time},"args":{{"quality":{quality},"scale":{scale},"skipped_jobs":{skipped_jobs},"missed":{missed}}}"#
        ));
        // The frames just before a crash are the ones that matter most.
        self.flush();
    }
}

impl FrameLoop {
    /// Ends the current trace, and starts another if there is a path.
    pub fn trace(&self, path: Option<PathBuf>) -> Result<()> {
        let mut pacer = self.pacer()?;
        let ended = pacer.trace.take().map_or(Ok(()), Trace::finish);
        let started = path.map(Trace::new).transpose();
        self.render.renderer()?.is_traced = matches!(started, Ok(Some(_)));
        pacer.trace = started?;
        ended
    }

    pub(super) fn trace_frame(&self, pacer: &mut Pacer, timing: &Timing) -> Result<()> {
        if let Some(trace) = &mut pacer.trace {
            // The host state is not kept locked while the file is written.
            let host = self.shared.host()?;
            pacer.target_times.moment = host.device.target_times.moment;
            pacer.target_times.all.clone_from(&host.device.target_times.all);
            drop(host);
            trace.frame(timing, &pacer.target_times);
        }
        Ok(())
    }
}
