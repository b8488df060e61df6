//! Asks Windows about the host's windows, and makes a hidden one of kakan's own.

use std::{
    ptr::{null, null_mut},
    sync::mpsc,
    thread::{Builder, JoinHandle},
};

use windows_sys::Win32::{
    Foundation::{HWND, LPARAM, LRESULT, RECT, WPARAM},
    Graphics::Gdi::{GetDC, HDC, ReleaseDC},
    System::{LibraryLoader::GetModuleHandleW, Threading::GetCurrentThreadId},
    UI::WindowsAndMessaging::*,
};

use crate::error::{Result, ensure, error};

/// Checks that the window exists, since a driver may crash on one that does not.
pub fn checked(window: usize) -> Result<HWND> {
    // SAFETY: any value may be asked about.
    let exists = unsafe { IsWindow(window as HWND) } != 0;
    ensure!(exists, Window, "window is {window:#x}, which Windows does not know");
    Ok(window as HWND)
}

/// The `HINSTANCE` of the program or library that made the window.
pub fn instance_of(window: HWND) -> isize {
    // SAFETY: any value may be asked about.
    unsafe { GetWindowLongPtrW(window, GWLP_HINSTANCE) as _ }
}

pub fn client_size(window: HWND) -> (u32, u32) {
    let mut area = RECT::default();
    // SAFETY: the record is valid to write to.
    unsafe { GetClientRect(window, &mut area) };
    (area.right as u32, area.bottom as u32)
}

/// A window's device context. Only the thread that took it may drop it.
pub struct DeviceContext {
    window: HWND,
    pub raw: HDC,
}

impl DeviceContext {
    pub fn of(window: usize) -> Result<Self> {
        let window = checked(window)?;
        // SAFETY: it is a window.
        let raw = unsafe { GetDC(window) };
        ensure!(!raw.is_null(), Window, "the window has no device context");
        Ok(Self { window, raw })
    }
}

impl Drop for DeviceContext {
    fn drop(&mut self) {
        // SAFETY: it came from `GetDC`, for this window.
        unsafe { ReleaseDC(self.window, self.raw) };
    }
}

/// Installers and `taskkill` ask every window of a program to close, but a GL context needs this one.
unsafe extern "system" fn stay_open(window: HWND, message: u32, a: WPARAM, b: LPARAM) -> LRESULT {
    // SAFETY: the message is passed on as it came.
    if message == WM_CLOSE { 0 } else { unsafe { DefWindowProcW(window, message, a, b) } }
}

/// A hidden window on a thread of its own. A window dies with the thread that made it, and stalls
/// every broadcast in the system while that thread takes no messages.
pub struct HiddenWindow {
    window: usize,
    pub canvas: HDC,
    thread: Option<JoinHandle<()>>,
}

impl HiddenWindow {
    pub fn new() -> Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        // SAFETY: the class, the window and its messages are this thread's, and go before it does.
        let run_window = move || unsafe {
            // GL wants a class without `CS_PARENTDC`, which the system's own controls have.
            let name: Vec<u16> =
                format!("kakan {}\0", GetCurrentThreadId()).encode_utf16().collect();
            let name = name.as_ptr();
            let owner = GetModuleHandleW(null());
            RegisterClassW(&WNDCLASSW {
                style: CS_OWNDC,
                lpfnWndProc: Some(stay_open),
                hInstance: owner,
                lpszClassName: name,
                ..Default::default()
            });
            let style = WS_POPUP | WS_CLIPCHILDREN | WS_CLIPSIBLINGS;
            let none = null_mut();
            let window =
                CreateWindowExW(0, name, null(), style, 0, 0, 1, 1, none, none, owner, none);
            if let Ok(canvas) = DeviceContext::of(window as usize) {
                _ = sender.send((window as usize, canvas.raw as usize));
                let mut message = MSG::default();
                while GetMessageW(&mut message, none, 0, 0) > 0
                    && (message.hwnd, message.message) != (window, WM_APP)
                {
                    DispatchMessageW(&message);
                }
            }
            DestroyWindow(window);
            UnregisterClassW(name, owner);
        };
        let thread = Builder::new().name("kakan window".into()).spawn(run_window).ok();
        // Blocking on the channel would call `thread::current` on the host's thread; see `os::thread`.
        let (window, canvas) = loop {
            match receiver.try_recv() {
                Ok(made) => break made,
                Err(mpsc::TryRecvError::Empty) => std::thread::yield_now(),
                Err(_) => return Err(error!(BackendUnavailable, "Windows cannot make a window")),
            }
        };
        Ok(Self { window, canvas: canvas as HDC, thread })
    }
}

impl Drop for HiddenWindow {
    fn drop(&mut self) {
        // SAFETY: the message has no pointers.
        if unsafe { PostMessageW(self.window as HWND, WM_APP, 0, 0) } != 0 {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
