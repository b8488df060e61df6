//! SDL 3's renderer on OpenGL. It is built from its source on first use, with no window system.

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_void},
    path::PathBuf,
    process::{Command, Stdio},
    ptr::{null, null_mut},
};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use super::{Mover, SIZE, SPRITE_SIDE, texels};
use crate::race::Contender;

const INIT_VIDEO: u32 = 0x20;
const WINDOW_OPENGL: u64 = 2;
/// Red is the first byte.
const PIXELFORMAT_ABGR8888: u32 = 0x1676_2004;
const TEXTUREACCESS_STATIC: c_int = 0;
const TEXTUREACCESS_TARGET: c_int = 2;
const SCALEMODE_NEAREST: c_int = 0;

type Object = *mut c_void;

/// The start of `SDL_Surface`.
#[repr(C)]
struct Surface {
    flags: u32,
    format: u32,
    width: c_int,
    height: c_int,
    pitch: c_int,
    pixels: *const u8,
}

macro_rules! functions {
    ($($field:ident = $name:literal: fn($($param:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
        }

        impl Functions {
            fn load() -> Result<Self> {
                // SAFETY: the library is SDL 3, these are its signatures, and it is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new(folder()?.join("libSDL3.so"))?));
                    Ok(Self { $($field: *library.get($name.as_bytes())?,)* })
                }
            }
        }
    };
}

functions! {
    error = "SDL_GetError": fn() -> *const c_char;
    set_hint = "SDL_SetHint": fn(*const c_char, *const c_char) -> bool;
    init = "SDL_Init": fn(u32) -> bool;
    create_window = "SDL_CreateWindow": fn(*const c_char, c_int, c_int, u64) -> Object;
    create_renderer = "SDL_CreateRenderer": fn(Object, *const c_char) -> Object;
    create_texture = "SDL_CreateTexture": fn(Object, u32, c_int, c_int, c_int) -> Object;
    update_texture = "SDL_UpdateTexture": fn(Object, *const c_void, *const c_void, c_int) -> bool;
    set_scale_mode = "SDL_SetTextureScaleMode": fn(Object, c_int) -> bool;
    set_target = "SDL_SetRenderTarget": fn(Object, Object) -> bool;
    set_draw_color = "SDL_SetRenderDrawColor": fn(Object, u8, u8, u8, u8) -> bool;
    clear = "SDL_RenderClear": fn(Object) -> bool;
    set_tint = "SDL_SetTextureColorModFloat": fn(Object, f32, f32, f32) -> bool;
    draw_rotated = "SDL_RenderTextureRotated": fn(Object, Object, *const c_void, *const [f32; 4], f64, *const c_void, c_int) -> bool;
    flush = "SDL_FlushRenderer": fn(Object) -> bool;
    read_pixels = "SDL_RenderReadPixels": fn(Object, *const c_void) -> *mut Surface;
    convert_surface = "SDL_ConvertSurface": fn(*mut Surface, u32) -> *mut Surface;
    destroy_surface = "SDL_DestroySurface": fn(*mut Surface);
    make_current = "SDL_GL_MakeCurrent": fn(Object, Object) -> bool;
}

/// Beside the benchmark's own program.
fn folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(format!("sdl-{}", sdl3_src::VERSION)))
}

pub fn build() -> Result<()> {
    let folder = folder()?;
    if folder.join("libSDL3.so").exists() {
        return Ok(());
    }
    eprintln!("Building SDL {}", sdl3_src::VERSION);
    let unused = "AUDIO CAMERA DIALOG GPU HAPTIC HIDAPI JOYSTICK KMSDRM POWER SENSOR TRAY VULKAN WAYLAND X11 TEST_LIBRARY";
    let mut configure = Command::new("cmake");
    configure.args(["-S", sdl3_src::SOURCE_DIR, "-B"]).arg(&folder);
    configure.args(["-DCMAKE_BUILD_TYPE=Release", "-DSDL_UNIX_CONSOLE_BUILD=ON"]);
    configure.args(unused.split(' ').map(|part| format!("-DSDL_{part}=OFF")));
    let mut compile = Command::new("cmake");
    compile.arg("--build").arg(&folder).arg(format!("-j{}", std::thread::available_parallelism()?));
    for mut step in [configure, compile] {
        ensure!(
            step.stdout(Stdio::null()).status().context("cannot run cmake")?.success(),
            "SDL does not build"
        );
    }
    Ok(())
}

pub struct Sdl {
    api: Functions,
    renderer: Object,
    textures: Vec<Object>,
    /// Each sprite's Y and its index.
    order: Vec<(f32, u32)>,
}

impl Sdl {
    pub fn new(textures: usize) -> Result<Self> {
        let mut sdl = Self {
            api: Functions::load()?,
            renderer: null_mut(),
            textures: Vec::new(),
            order: Vec::new(),
        };
        let api = &sdl.api;
        let side = SPRITE_SIDE as c_int;
        // SAFETY: SDL refuses null objects, each text ends in a zero, and the texels fill their texture.
        unsafe {
            (api.set_hint)(c"SDL_VIDEO_DRIVER".as_ptr(), c"offscreen".as_ptr());
            sdl.check((api.init)(INIT_VIDEO))?;
            let window = (api.create_window)(c"sprites".as_ptr(), 64, 64, WINDOW_OPENGL);
            sdl.check(!window.is_null())?;
            sdl.renderer = (api.create_renderer)(window, c"opengl".as_ptr());
            sdl.check(!sdl.renderer.is_null())?;
            let create = |access, side| {
                (api.create_texture)(sdl.renderer, PIXELFORMAT_ABGR8888, access, side, side)
            };
            sdl.check((api.set_target)(sdl.renderer, create(TEXTUREACCESS_TARGET, SIZE as c_int)))?;
            for number in 0..textures {
                let texture = create(TEXTUREACCESS_STATIC, side);
                sdl.check((api.update_texture)(
                    texture,
                    null(),
                    texels(number).as_ptr().cast(),
                    4 * side,
                ))?;
                sdl.check((api.set_scale_mode)(texture, SCALEMODE_NEAREST))?;
                sdl.textures.push(texture);
            }
            sdl.check((api.set_draw_color)(sdl.renderer, 0, 0, 0, 0))?;
        }
        sdl.release_context();
        Ok(sdl)
    }

    #[inline]
    fn check(&self, has_succeeded: bool) -> Result<()> {
        // SAFETY: SDL gives a C string.
        ensure!(has_succeeded, "SDL: {:?}", unsafe { CStr::from_ptr((self.api.error)()) });
        Ok(())
    }

    /// Leaves the thread to kakan. SDL makes its context current again when it next needs it.
    fn release_context(&self) {
        // SAFETY: two nulls mean no context.
        unsafe { (self.api.make_current)(null_mut(), null_mut()) };
    }

    #[inline]
    fn draw(&self, mover: &Mover) -> Result<()> {
        let texture = self.textures[mover.texture];
        let corner = mover.position - SPRITE_SIDE / 2.0;
        let area = [corner.x, corner.y, SPRITE_SIDE, SPRITE_SIDE];
        let [red, green, blue, _] = mover.tint;
        let degrees = mover.angle.to_degrees().into();
        // SAFETY: both objects are alive. The null pointers mean all of the texture, and its centre.
        self.check(unsafe {
            (self.api.set_tint)(texture, red, green, blue)
                && (self.api.draw_rotated)(
                    self.renderer,
                    texture,
                    null(),
                    &area,
                    degrees,
                    null(),
                    0,
                )
        })
    }
}

impl Contender<[Mover]> for Sdl {
    fn record(&mut self, movers: &[Mover]) -> Result<()> {
        // SAFETY: the renderer is alive.
        self.check(unsafe { (self.api.clear)(self.renderer) })?;
        if self.textures.len() == 1 {
            return movers.iter().try_for_each(|mover| self.draw(mover));
        }
        self.order.clear();
        self.order.extend(movers.iter().map(|mover| mover.position.y).zip(0..));
        self.order.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.order.iter().try_for_each(|&(_, index)| self.draw(&movers[index as usize]))
    }

    fn end_frame(&mut self) -> Result<()> {
        // SAFETY: the renderer is alive.
        self.check(unsafe { (self.api.flush)(self.renderer) })
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        // SAFETY: SDL refuses a null surface, and one that it gives has `pitch` bytes for each row.
        let pixels = unsafe {
            let own = (self.api.read_pixels)(self.renderer, null());
            let plain = (self.api.convert_surface)(own, PIXELFORMAT_ABGR8888);
            self.check(!plain.is_null())?;
            let pixels = std::slice::from_raw_parts(
                (*plain).pixels,
                ((*plain).pitch * (*plain).height) as usize,
            )
            .to_vec();
            (self.api.destroy_surface)(plain);
            (self.api.destroy_surface)(own);
            pixels
        };
        self.release_context();
        Ok(pixels)
    }
}
