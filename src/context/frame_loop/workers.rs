//! The threads that do prepare work with the render thread. They start when a frame first has work
//! to share, and sleep between frames.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError},
    thread::{Builder, JoinHandle, available_parallelism},
};

use crate::{
    abi,
    context::{shared::Shared, tasks::Tasks},
    error::Result,
    frame::PrepareWork,
    handle::Handle,
    os::{clock, float, thread::lock},
    pacing::{Candidate, Skipper},
    peak::Peak,
};

static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(1, |count| count.get().min(8)));

#[derive(Clone)]
pub enum Work {
    Task(abi::TaskCall),
    Visual(Arc<dyn PrepareWork>),
}

#[derive(Clone)]
pub struct Item {
    pub visual: Handle,
    pub work: Work,
    pub is_for_any_thread: bool,
}

/// When an item ran, and on which thread. The render thread is 0.
pub struct Span {
    pub visual: Handle,
    pub thread: usize,
    pub times: [f64; 2],
}

#[derive(Default)]
pub struct WorkList {
    /// The items that only the render thread may run, and those that any thread may.
    mandatory: [Vec<Item>; 2],
    /// How many of each list of `mandatory` have been taken.
    taken: [usize; 2],
    optional: Vec<Item>,
    candidates: Vec<Candidate>,
    /// While the optional items run: the skipper that chooses among them, and the deadline.
    choice: Option<(Skipper, f64)>,
    /// An optional item that was chosen on a worker, but that only the render thread may run. No other item
    /// is chosen meanwhile.
    parked: Option<usize>,
    /// Whether threads may take items.
    is_open: bool,
    running: usize,
    /// Workers with a greater number end.
    worker_count: usize,
    pub spans: Vec<Span>,
    peak: Peak,
}

impl WorkList {
    /// Makes room for a frame's items. It is called once a frame, and frees the tables long after a large
    /// frame.
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        if self.peak.should_free(count * size_of::<Item>()) {
            let peak = std::mem::take(&mut self.peak);
            *self = Self { worker_count: self.worker_count, peak, ..Self::default() };
        }
        for items in self.mandatory.iter_mut().chain([&mut self.optional]) {
            items.try_reserve(count)?;
        }
        self.candidates.try_reserve(count)?;
        Ok(self.spans.try_reserve(count)?)
    }

    pub fn add(&mut self, item: Item, candidate: Candidate) {
        if candidate.patience == 0 {
            return self.mandatory[usize::from(item.is_for_any_thread)].push(item);
        }
        self.optional.push(item);
        self.candidates.push(candidate);
    }

    pub fn is_empty(&self) -> bool {
        self.optional.is_empty() && self.mandatory.iter().all(Vec::is_empty)
    }

    pub fn clear(&mut self) {
        self.mandatory.iter_mut().for_each(Vec::clear);
        self.taken = [0; 2];
        self.optional.clear();
        self.candidates.clear();
        self.spans.clear();
    }

    /// The next item for this thread, and its index if it is optional.
    fn take(&mut self, thread: usize) -> Option<(Item, Option<usize>)> {
        let Some((skipper, end)) = &mut self.choice else {
            let list = (usize::from(thread > 0)..2)
                .find(|&list| self.taken[list] < self.mandatory[list].len())?;
            self.taken[list] += 1;
            return Some((self.mandatory[list][self.taken[list] - 1].clone(), None));
        };
        self.parked = self.parked.or_else(|| skipper.next_prepare(*end - clock::seconds()));
        let index =
            self.parked.take_if(|index| thread == 0 || self.optional[*index].is_for_any_thread)?;
        Some((self.optional[index].clone(), Some(index)))
    }
}

struct Pool {
    shared: Arc<Shared>,
    tasks: Arc<Tasks>,
    work_list: Mutex<WorkList>,
    /// The workers wait for this.
    has_work: Condvar,
    /// The render thread waits for this.
    is_done: Condvar,
}

impl Pool {
    /// Runs items until there is none for this thread.
    fn work<'a>(
        &'a self,
        mut work_list: MutexGuard<'a, WorkList>,
        thread: usize,
    ) -> MutexGuard<'a, WorkList> {
        while work_list.is_open {
            let was_parked = work_list.parked.is_some();
            let Some((item, index)) = work_list.take(thread) else { break };
            work_list.running += 1;
            drop(work_list);
            if was_parked {
                self.has_work.notify_all();
            }
            let start = clock::seconds();
            let run = || match &item.work {
                Work::Task(call) => self.tasks.call(call),
                Work::Visual(work) => work.run(),
            };
            if catch_unwind(AssertUnwindSafe(run)).is_err() {
                self.shared.mark_failed();
            }
            let end = clock::seconds();
            work_list = lock(&self.work_list);
            work_list.running -= 1;
            work_list.spans.push(Span { visual: item.visual, thread, times: [start, end] });
            if let Some(((skipper, _), index)) = work_list.choice.as_mut().zip(index) {
                skipper.prepared(index, end - start);
            }
        }
        work_list
    }

    fn serve(&self, thread: usize) {
        let mut work_list = lock(&self.work_list);
        while thread <= work_list.worker_count {
            work_list = self.work(work_list, thread);
            self.is_done.notify_one();
            if thread <= work_list.worker_count {
                work_list = self.has_work.wait(work_list).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }
}

pub struct Workers {
    pool: Arc<Pool>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn new(shared: Arc<Shared>, tasks: Arc<Tasks>) -> Self {
        let pool = Pool {
            shared,
            tasks,
            work_list: Mutex::default(),
            has_work: Condvar::new(),
            is_done: Condvar::new(),
        };
        Self { pool: Arc::new(pool), threads: Vec::new() }
    }

    pub fn work_list(&self) -> MutexGuard<'_, WorkList> {
        lock(&self.pool.work_list)
    }

    /// Starts or ends workers. If a thread cannot start, the others do its work.
    pub fn resize(&mut self, count: usize) {
        self.work_list().worker_count = count;
        if count < self.threads.len() {
            self.pool.has_work.notify_all();
            self.threads.drain(count..).for_each(|thread| _ = thread.join());
        }
        let start = |number: usize| {
            let pool = self.pool.clone();
            let serve = move || float::guarded(|| pool.serve(number));
            Builder::new().name("kakan worker".into()).spawn(serve).ok()
        };
        self.threads.extend((self.threads.len() + 1..=count).map_while(start));
    }

    /// Runs the mandatory items or, with a `choice`, the optional ones that its skipper chooses until its
    /// deadline.
    pub fn run(&mut self, threads: u32, mut choice: Option<(&mut Skipper, f64)>) {
        let work_list = self.work_list();
        let items = if choice.is_some() {
            [&[], &work_list.optional[..]]
        } else {
            work_list.mandatory.each_ref().map(Vec::as_slice)
        };
        let count = items[0].len() + items[1].len();
        let is_shared = count > 1 && items[1].iter().any(|item| item.is_for_any_thread);
        drop(work_list);
        if count == 0 {
            return;
        }
        if is_shared {
            let threads = if threads == 0 { *PROCESSORS } else { threads as usize };
            self.resize(threads - 1);
        }
        let mut work_list = self.work_list();
        if let Some((skipper, end)) = &mut choice {
            skipper.offer_prepare(&work_list.candidates);
            work_list.choice = Some((std::mem::take(*skipper), *end));
        }
        work_list.is_open = true;
        if is_shared {
            self.pool.has_work.notify_all();
        }
        loop {
            work_list = self.pool.work(work_list, 0);
            if work_list.running == 0 {
                break;
            }
            work_list = self.pool.is_done.wait(work_list).unwrap_or_else(PoisonError::into_inner);
        }
        work_list.is_open = false;
        if let Some(((skipper, _), (used, _))) = choice.zip(work_list.choice.take()) {
            *skipper = used;
        }
    }
}
