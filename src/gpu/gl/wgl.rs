//! kakan's own GL context and its windows, through WGL. It has the same parts as `egl`.
//!
//! A context of the host's is current again after each turn. On a thread that has none, kakan's may stay
//! current: see `staying`.

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    io,
    ptr::{null, null_mut},
    sync::OnceLock,
};

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, Library};
use windows_sys::Win32::{
    Foundation::HWND,
    Graphics::{
        Gdi::HDC,
        OpenGL::{
            ChoosePixelFormat, DescribePixelFormat, GetPixelFormat, HGLRC, PFD_DOUBLEBUFFER,
            PFD_DRAW_TO_WINDOW, PFD_SUPPORT_OPENGL, PIXELFORMATDESCRIPTOR, SetPixelFormat,
            SwapBuffers,
        },
    },
};

use super::{
    features::function,
    staying::{self, Entered},
};
use crate::{
    error::{Error, Result, ensure, error},
    os::{
        thread::ThreadId,
        win32::{self, DeviceContext, HiddenWindow},
        window::{Feedback, Present, Sighting, Window},
    },
    resources::{BackendKind, Vsync},
};

const MAJOR_VERSION: c_int = 0x2091;
const MINOR_VERSION: c_int = 0x2092;
const DEBUG: [c_int; 2] = [0x2094, 1];
const CORE_PROFILE: [c_int; 2] = [0x9126, 1];
const ES_PROFILE: [c_int; 2] = [0x9126, 4];
const LOSE_CONTEXT_ON_RESET: [c_int; 2] = [0x8256, 0x8252];
const FORMAT_FLAGS: u32 = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER;

type Create = unsafe extern "system" fn(HDC, HGLRC, *const c_int) -> HGLRC;

struct Wgl {
    create: unsafe extern "system" fn(HDC) -> HGLRC,
    delete: unsafe extern "system" fn(HGLRC) -> c_int,
    share: unsafe extern "system" fn(HGLRC, HGLRC) -> c_int,
    make_current: unsafe extern "system" fn(HDC, HGLRC) -> c_int,
    current_canvas: unsafe extern "system" fn() -> HDC,
    current_context: unsafe extern "system" fn() -> HGLRC,
    look_up: unsafe extern "system" fn(*const c_char) -> *const c_void,
    library: Library,
}

/// The library is never unloaded.
fn wgl() -> Result<&'static Wgl> {
    static WGL: OnceLock<Result<Wgl>> = OnceLock::new();
    // SAFETY: this is the system's GL, or one beside the program, and these are its signatures.
    let load = || unsafe {
        let library = Library::load_with_flags("opengl32.dll", LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)?;
        Ok(Wgl {
            create: *library.get(b"wglCreateContext")?,
            delete: *library.get(b"wglDeleteContext")?,
            share: *library.get(b"wglShareLists")?,
            make_current: *library.get(b"wglMakeCurrent")?,
            current_canvas: *library.get(b"wglGetCurrentDC")?,
            current_context: *library.get(b"wglGetCurrentContext")?,
            look_up: *library.get(b"wglGetProcAddress")?,
            library,
        })
    };
    let missing = |cause: libloading::Error| error!(BackendUnavailable, "GL is missing: {cause}");
    WGL.get_or_init(|| load().map_err(missing)).as_ref().map_err(Clone::clone)
}

impl Wgl {
    /// `wglGetProcAddress` knows only what is newer than GL 1.1, and some drivers then give a small
    /// number in place of null.
    fn complete(&self, found: *const c_void, name: &CStr) -> *const c_void {
        if !(-1..=3).contains(&(found as isize)) {
            return found;
        }
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.library.get::<*const c_void>(name.to_bytes_with_nul()) };
        symbol.map_or(null(), |symbol| *symbol)
    }
}

/// What a host's loader has `found`, or else the function of GL 1.1 that it cannot know.
pub fn complete(found: *const c_void, name: &CStr) -> *const c_void {
    // SAFETY: it takes no arguments. A context of ANGLE's, say, is not one of WGL's.
    let wgl = wgl().ok().filter(|wgl| !unsafe { (wgl.current_context)() }.is_null());
    wgl.map_or(found, |wgl| wgl.complete(found, name))
}

/// The handle of this thread's context, or 0.
pub fn current_context() -> usize {
    // SAFETY: it takes no arguments.
    wgl().map_or(0, |wgl| unsafe { (wgl.current_context)() }.addr())
}

fn unavailable(what: &str) -> Error {
    error!(BackendUnavailable, "WGL cannot {what}: {}", io::Error::last_os_error())
}

fn window_failure() -> Error {
    error!(Window, "WGL cannot draw to the window: {}", io::Error::last_os_error())
}

fn handle_of(window: Window) -> Result<usize> {
    match window {
        Window::Win32 { window } => Ok(window),
        _ => Err(error!(Window, "a GL framebuffer needs the host's `gl`")),
    }
}

/// Gives a window its pixel format, which can be done only once.
fn set_format(canvas: HDC, format: c_int) -> bool {
    let mut descriptor = PIXELFORMATDESCRIPTOR::default();
    // SAFETY: the record has that size.
    unsafe {
        DescribePixelFormat(canvas, format, size_of_val(&descriptor) as u32, &mut descriptor) != 0
            && descriptor.dwFlags & FORMAT_FLAGS == FORMAT_FLAGS
            && SetPixelFormat(canvas, format, &descriptor) != 0
    }
}

/// Where a context could be made: the pixel format that its window already has, or 0.
#[derive(Clone, Copy)]
pub struct ContextSource(c_int);

impl ContextSource {
    /// WGL has no way to choose a device.
    pub fn all(window: Option<Window>) -> Result<Vec<Self>> {
        wgl()?;
        let canvas = window.map(|window| DeviceContext::of(handle_of(window)?)).transpose()?;
        // SAFETY: it is a device context.
        Ok(vec![Self(canvas.map_or(0, |canvas| unsafe { GetPixelFormat(canvas.raw) }))])
    }
}

pub struct Context {
    wgl: &'static Wgl,
    format: c_int,
    raw: HGLRC,
    /// How the context was made, unless it is of the old kind.
    recipe: Option<(Create, Vec<[c_int; 2]>)>,
    /// One that shares its objects, for a thread that comes while the context is current on another. It is made
    /// beforehand, since drivers refuse to share with such a context.
    spare: Option<HGLRC>,
    is_spare_refused: bool,
    /// Those that were left on other threads.
    earlier: Vec<HGLRC>,
    /// What the host had current on this thread. It is set during a turn.
    before: Option<(HDC, HGLRC)>,
    /// The thread on which the context was left current.
    stayed_on: Option<ThreadId>,
    /// The current window, with its device context.
    canvas: Cell<Option<(usize, DeviceContext)>>,
    dummy_window: HiddenWindow,
}

impl Context {
    /// The new context may be current already.
    pub fn new(
        ContextSource(format): ContextSource,
        _window: Option<Window>,
        tier: BackendKind,
        debug: bool,
    ) -> Result<Self> {
        let wgl = wgl()?;
        let dummy_window = HiddenWindow::new()?;
        let canvas = dummy_window.canvas;
        let is_given = format != 0;
        let wanted = PIXELFORMATDESCRIPTOR {
            nSize: size_of::<PIXELFORMATDESCRIPTOR>() as u16,
            nVersion: 1,
            dwFlags: FORMAT_FLAGS,
            cColorBits: 24,
            ..Default::default()
        };
        // SAFETY: the record is filled in.
        let format = if is_given { format } else { unsafe { ChoosePixelFormat(canvas, &wanted) } };
        if !set_format(canvas, format) {
            ensure!(!is_given, Window, "the window's pixel format is not double-buffered GL");
            return Err(unavailable("find a pixel format"));
        }
        // SAFETY: the window has a pixel format.
        let raw = unsafe { (wgl.create)(canvas) };
        if raw.is_null() {
            return Err(unavailable("make a context"));
        }
        // Only a context of the old kind can look up the function that makes the newer ones.
        let mut context = Self {
            wgl,
            format,
            raw,
            recipe: None,
            spare: None,
            is_spare_refused: false,
            earlier: Vec::new(),
            before: None,
            stayed_on: None,
            canvas: None.into(),
            dummy_window,
        };
        context.enter()?;
        // SAFETY: this is its signature.
        let create = unsafe { function::<Create>(context.address(c"wglCreateContextAttribsARB")) };
        // Some drivers give just the version that is asked for, so the one with compute is tried first.
        let versions: &[&[[c_int; 2]]] = match tier {
            BackendKind::Gl => &[
                &[[MAJOR_VERSION, 4], [MINOR_VERSION, 3], CORE_PROFILE],
                &[[MAJOR_VERSION, 3], [MINOR_VERSION, 3], CORE_PROFILE],
            ],
            BackendKind::Gl21 => &[&[]],
            BackendKind::Gles => &[
                &[[MAJOR_VERSION, 3], [MINOR_VERSION, 1], ES_PROFILE],
                &[[MAJOR_VERSION, 3], ES_PROFILE],
            ],
            _ => &[&[[MAJOR_VERSION, 2], ES_PROFILE]],
        };
        // Without `LOSE_CONTEXT_ON_RESET`, a GPU reset would go unseen. An older driver knows neither it
        // nor `DEBUG`.
        let checks = if debug { &[DEBUG][..] } else { &[] };
        let optional = [&[&[LOSE_CONTEXT_ON_RESET], checks].concat(), checks, &[]];
        let mut choices =
            versions.iter().flat_map(|&version| optional.map(|optional| (version, optional)));
        let newer = choices.find_map(|(version, optional)| {
            let list = [version, optional, &[[0, 0]]].concat();
            let create = create?;
            // SAFETY: the list ends in 0.
            let raw = unsafe { create(canvas, null_mut(), list.as_ptr().cast()) };
            (!raw.is_null()).then_some((raw, (create, list)))
        });
        match newer {
            Some((newer, recipe)) => {
                context.leave(false);
                context.recipe = Some(recipe);
                // SAFETY: it is not current.
                unsafe { (wgl.delete)(std::mem::replace(&mut context.raw, newer)) };
            }
            None if tier == BackendKind::Gl21 => {}
            None => {
                return Err(error!(
                    BackendUnavailable,
                    "WGL cannot make a context of this version"
                ));
            }
        }
        Ok(context)
    }

    /// The context must be current.
    pub fn address(&self, name: &CStr) -> *const c_void {
        // SAFETY: the name is a C string.
        self.wgl.complete(unsafe { (self.wgl.look_up)(name.as_ptr()) }, name)
    }

    /// A failure leaves the dummy window current, where WGL would leave nothing.
    fn use_canvas(&self, canvas: Option<(usize, DeviceContext)>) -> Result<()> {
        // SAFETY: both are alive while they are current.
        let use_raw = |canvas: HDC| unsafe { (self.wgl.make_current)(canvas, self.raw) } != 0;
        let is_used =
            use_raw(canvas.as_ref().map_or(self.dummy_window.canvas, |canvas| canvas.1.raw));
        let outcome = if is_used { Ok(()) } else { Err(window_failure()) };
        if !is_used {
            use_raw(self.dummy_window.canvas);
        }
        self.canvas.set(canvas.filter(|_| is_used));
        outcome
    }

    fn current(&self) -> (HDC, HGLRC) {
        // SAFETY: they take no arguments.
        unsafe { ((self.wgl.current_canvas)(), (self.wgl.current_context)()) }
    }

    fn is_ours(&self, context: HGLRC) -> bool {
        context == self.raw || self.earlier.contains(&context)
    }

    /// Whether another thread may still have the context current.
    pub fn is_on_other_thread(&self) -> bool {
        self.stayed_on.is_some_and(|thread| thread != ThreadId::current())
    }

    pub fn enter(&mut self) -> Result<Entered> {
        if self.before.is_some() {
            return Ok(Entered::Same);
        }
        let current = self.current();
        self.before =
            Some(if self.is_ours(current.1) { (null_mut(), null_mut()) } else { current });
        if current.1 == self.raw {
            return Ok(Entered::Same);
        }
        let is_on_other_thread = self.is_on_other_thread();
        if is_on_other_thread {
            // Only the thread that took a device context may give it back.
            std::mem::forget(self.canvas.take());
        }
        let mut entered = self.use_canvas(None).map(|()| Entered::Same);
        if let Some(spare) = self.spare.filter(|_| entered.is_err() && is_on_other_thread) {
            let old = std::mem::replace(&mut self.raw, spare);
            entered = self.use_canvas(None).map(|()| Entered::New);
            if entered.is_ok() {
                self.spare = None;
                self.earlier.push(old);
            } else {
                self.raw = old;
            }
        }
        if entered.is_ok() {
            self.stayed_on = None;
        }
        entered.map_err(|_| {
            let cause = io::Error::last_os_error();
            self.leave(false);
            error!(Driver, "WGL cannot make the context current: {cause}")
        })
    }

    fn create_spare(&self) -> Option<HGLRC> {
        let canvas = self.dummy_window.canvas;
        // SAFETY: the window has a pixel format, the list ends in 0, and no other thread has the context.
        unsafe {
            let spare = match &self.recipe {
                Some((create, list)) => create(canvas, self.raw, list.as_ptr().cast()),
                None => (self.wgl.create)(canvas),
            };
            if !spare.is_null() && self.recipe.is_none() && (self.wgl.share)(self.raw, spare) == 0 {
                (self.wgl.delete)(spare);
                return None;
            }
            Some(spare).filter(|spare| !spare.is_null())
        }
    }

    /// Ends a turn, and says whether the context is still current. That needs `may_stay`.
    pub fn leave(&mut self, may_stay: bool) -> bool {
        let Some((canvas, context)) = self.before.take() else { return false };
        let wants_to_stay = may_stay && context.is_null();
        if wants_to_stay && self.spare.is_none() && !self.is_spare_refused {
            self.spare = self.create_spare();
            self.is_spare_refused = self.spare.is_none();
        }
        if wants_to_stay && self.spare.is_some() {
            self.stayed_on = Some(ThreadId::current());
            staying::note_stayed(self.raw.addr());
            return true;
        }
        self.release();
        if !context.is_null() {
            // SAFETY: they were current on this thread.
            unsafe { (self.wgl.make_current)(canvas, context) };
        }
        false
    }

    /// Leaves this thread with none of kakan's contexts.
    pub fn release(&mut self) {
        if self.is_ours(self.current().1) {
            // SAFETY: null makes none current.
            unsafe { (self.wgl.make_current)(null_mut(), null_mut()) };
        }
        if !self.is_on_other_thread() {
            self.stayed_on = None;
            self.canvas.take();
        }
    }

    pub fn open_window(&self, window: Window, _: (u32, u32)) -> Result<WindowSurface> {
        let window = handle_of(window)?;
        let canvas = DeviceContext::of(window)?;
        // SAFETY: it is a device context.
        match unsafe { GetPixelFormat(canvas.raw) } {
            0 if !set_format(canvas.raw, self.format) => return Err(window_failure()),
            format => ensure!(
                [0, self.format].contains(&format),
                Window,
                "on GL, every window must have the pixel format of the context's first, or none yet"
            ),
        }
        Ok(WindowSurface { window, interval: None })
    }

    /// Makes the window the default framebuffer, and gives its size.
    pub fn draw_to(&self, window: &mut WindowSurface, _: (u32, u32)) -> Result<(u32, u32)> {
        win32::checked(window.window)?;
        let canvas = self.canvas.take();
        let is_current = canvas.as_ref().is_some_and(|canvas| canvas.0 == window.window);
        self.canvas.set(canvas);
        if !is_current {
            self.use_canvas(Some((window.window, DeviceContext::of(window.window)?)))?;
        }
        Ok(win32::client_size(window.window as HWND))
    }

    /// Call this after [`Context::draw_to`]. Says whether the window takes frames, which WGL does not tell.
    pub fn swap(&self, window: &mut WindowSurface, vsync: Vsync) -> Result<bool> {
        type SetInterval = unsafe extern "system" fn(c_int) -> c_int;
        let interval = c_int::from(vsync == Vsync::On);
        // SAFETY: this is its signature, and the window is current.
        unsafe {
            if window.interval.replace(interval) != Some(interval)
                && let Some(set) = function::<SetInterval>(self.address(c"wglSwapIntervalEXT"))
            {
                set(interval);
            }
            let is_shown = SwapBuffers((self.wgl.current_canvas)()) != 0;
            if is_shown { Ok(true) } else { Err(window_failure()) }
        }
    }

    pub fn close_window(&self, _: WindowSurface) {
        _ = self.use_canvas(None);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.leave(false);
        self.release();
        for &context in self.earlier.iter().chain(&self.spare).chain([&self.raw]) {
            // SAFETY: WGL refuses to delete one that is current on another thread.
            unsafe { (self.wgl.delete)(context) };
        }
    }
}

pub struct WindowSurface {
    window: usize,
    interval: Option<c_int>,
}

impl WindowSurface {
    pub fn feedback(&self) -> Feedback {
        Feedback::None
    }

    pub fn wait_until_seen(&mut self, _: Present) -> Sighting {
        Sighting::Unwatched
    }
}
