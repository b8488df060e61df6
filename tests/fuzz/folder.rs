//! An input that holds several files, for the importers that follow one file to others.
//!
//! Each file follows a line of "==== " and its path. The first, which is the one to load, may do without.

use std::{
    ffi::CString,
    fs,
    path::{Component, Path},
};

const MARK: &[u8] = b"\n==== ";

pub struct File<'a> {
    pub path: &'a [u8],
    pub content: &'a [u8],
}

fn split_at_mark(bytes: &[u8]) -> (&[u8], Option<&[u8]>) {
    match bytes.windows(MARK.len()).position(|part| part == MARK) {
        Some(at) => (&bytes[..at], Some(&bytes[at + MARK.len()..])),
        None => (bytes, None),
    }
}

/// It gives one file at least.
pub fn split(input: &[u8]) -> Vec<File<'_>> {
    let mut files = Vec::new();
    let mut rest = input.strip_prefix(&MARK[1..]);
    if rest.is_none() {
        let content;
        (content, rest) = split_at_mark(input);
        files.push(File { path: b"first", content });
    }
    while let Some(bytes) = rest {
        let part;
        (part, rest) = split_at_mark(bytes);
        let mut lines = part.splitn(2, |&byte| byte == b'\n');
        let [path, content] = [(); 2].map(|()| lines.next().unwrap_or_default());
        files.push(File { path, content });
    }
    files
}

pub fn join(files: &[File<'_>]) -> Vec<u8> {
    let parts = files.iter().flat_map(|file| [MARK, file.path, b"\n", file.content]);
    parts.flatten().skip(1).copied().collect()
}

pub fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_encoded_bytes()).unwrap()
}

/// Gives the path of the first file. One that cannot be written inside `folder` is left out.
pub fn write(input: &[u8], folder: &Path) -> CString {
    let mut first = None;
    for file in split(input) {
        let name = String::from_utf8_lossy(file.path);
        if Path::new(&*name).components().all(|part| matches!(part, Component::Normal(_))) {
            let path = folder.join(&*name);
            _ = path.parent().map(fs::create_dir_all);
            if fs::write(&path, file.content).is_ok() {
                first.get_or_insert(path);
            }
        }
    }
    c_path(first.as_deref().unwrap_or(folder))
}
