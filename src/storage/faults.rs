//! The points between changes to the disk, at which tests inject a crash, an error or an edit.

use std::io;

#[cfg(not(test))]
pub fn point() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
type Fault = Box<dyn FnMut() -> io::Result<()>>;

#[cfg(test)]
thread_local!(static FAULT: std::cell::RefCell<Option<Fault>> = const { std::cell::RefCell::new(None) });

#[cfg(test)]
thread_local! {
    /// Makes the file system one that, like NFS, cannot exchange two names.
    pub static HAS_PLAIN_RENAMES_ONLY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(test)]
pub fn point() -> io::Result<()> {
    FAULT.with_borrow_mut(|fault| fault.as_mut().map_or(Ok(()), |fault| fault()))
}

/// Calls `fault` at each point that `work` passes on this thread.
#[cfg(test)]
pub fn inject<T>(fault: impl FnMut() -> io::Result<()> + 'static, work: impl FnOnce() -> T) -> T {
    FAULT.set(Some(Box::new(fault)));
    let result = work();
    FAULT.set(None);
    result
}
