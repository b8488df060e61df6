//! A file of the frames' times, in the JSON of Chrome's traces, which Perfetto opens. It may lack
//! its last bracket, so one that a crash cut short opens too.

use std::{
    fmt::Arguments,
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use super::workers::Span;
use crate::{
    abi::{self, Timing},
    error::{Error, Result, error},
    os::clock::to_nanoseconds,
    runtime::Context,
};

/// Workers follow the render thread.
const LOGIC: usize = 1;
const GPU: usize = 2;
const RENDER: usize = 3;

pub struct Trace {
    path: PathBuf,
    file: BufWriter<File>,
    /// The first, which its end reports.
    failure: Option<io::Error>,
}

fn failure(path: &PathBuf) -> impl FnOnce(io::Error) -> Error {
    move |cause| error!(File, "cannot write {path:?}: {cause}")
}

impl Trace {
    fn new(path: PathBuf) -> Result<Self> {
        let mut trace = Self {
            file: BufWriter::new(File::create(&path).map_err(failure(&path))?),
            path,
            failure: None,
        };
        trace.write(format_args!(
            r#"[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"kakan"}}}}"#
        ));
        for (thread, name) in [(LOGIC, "logic"), (GPU, "GPU"), (RENDER, "render")] {
            trace.event(format_args!(
                r#""ph":"M","tid":{thread},"name":"thread_name","args":{{"name":"{name}"}}"#
            ));
        }
        Ok(trace)
    }

    /// Gives what [`Trace::resume`] needs, in the next build.
    pub fn hand_over(&mut self) -> PathBuf {
        _ = self.file.flush();
        self.path.clone()
    }

    pub fn resume(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).open(&path).map_err(failure(&path))?;
        Ok(Self { path, file: BufWriter::new(file), failure: None })
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(format_args!("\n]\n"));
        self.failure.map_or_else(|| self.file.flush(), Err).map_err(failure(&self.path))
    }

    fn write(&mut self, text: Arguments<'_>) {
        if self.failure.is_none() {
            self.failure = self.file.write_fmt(text).err();
        }
    }

    fn event(&mut self, fields: Arguments<'_>) {
        self.write(format_args!(",\n{{\"pid\":1,{fields}}}"));
    }

    fn slice(&mut self, thread: usize, name: &str, [start, end]: [u64; 2], args: Arguments<'_>) {
        if 0 < start && start < end {
            let (name, time, length) =
                (serde_json::Value::from(name), start as f64 / 1e3, (end - start) as f64 / 1e3);
            self.event(format_args!(r#""ph":"X","tid":{thread},"name":{name},"ts":{time},"dur":{length},"args":{{{args}}}"#));
        }
    }

    pub fn prepared(&mut self, span: &Span, label: &str) {
        let name = if label.is_empty() { &span.visual.to_string() } else { label };
        self.slice(RENDER + span.thread, name, span.times.map(to_nanoseconds), format_args!(""));
    }

    pub fn errand(&mut self, times: [f64; 2], ticket: u64) {
        self.slice(
            RENDER,
            "deferred",
            times.map(to_nanoseconds),
            format_args!(r#""ticket":"{ticket}""#),
        );
    }

    pub fn frame(&mut self, timing: &Timing) {
        let Timing {
            kind,
            number,
            missed,
            skipped_jobs,
            quality,
            scale,
            execute_start_time: start,
            execute_end_time: end,
            shown_time,
            ..
        } = *timing;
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
    }
}

impl Context {
    /// Ends the one that is being written, and starts another if there is a path.
    pub fn trace(&self, path: Option<PathBuf>) -> Result<()> {
        let mut pacer = self.pacer()?;
        let ended = pacer.trace.take().map_or(Ok(()), Trace::finish);
        pacer.trace = path.map(Trace::new).transpose()?;
        ended
    }
}
